cimport cython
from libc.stdint cimport int32_t, uint8_t, uint32_t

from ctok_core.models.model cimport Model, Word
from ctok_core.pieces cimport Context
from ctok_core.trie cimport Trie


cdef struct Cell:
    # The best path that ends at some byte of a word.
    double score
    double runner_up  # the score of the best one that arrives by another piece
    uint32_t start  # of its last piece
    int32_t token


cdef struct Edge:
    # A piece that matches somewhere in a word, or an unknown character.
    uint32_t start
    uint32_t end
    uint32_t token


cdef struct Edges:
    # In the order of their starts.
    Edge* items
    size_t count
    size_t capacity


@cython.final
cdef class Unigram(Model):
    cdef Trie pieces
    cdef bytes score_bytes
    cdef const double* scores
    cdef double unknown_score
    cdef bint as_sentencepiece
    cdef readonly bint carries_score

    cdef int fill_lattice(
        self, const Word* word, Cell* cells, double start_score, Context* context, Edges* edges
    ) except -1 nogil
    cdef int best_path(self, Word* word, double* score, bint judge, Context* context) except -1 nogil
    cdef bint is_delicate(self, const Word* word, const Cell* cells) noexcept nogil
    cdef int encode_after(self, Word* word, double* score, Context* context) except -1 nogil

    cdef inline bint can_trust_at(self, double score) noexcept nogil:
        """Say whether a word that is not delicate keeps its tokens after this running score."""
        return abs(score) < (99_700 if self.as_sentencepiece else 1e8)

    cdef inline double score_after(
        self, double score, const uint32_t* ids, size_t count
    ) noexcept nogil:
        """Add the scores of a word that is not delicate, rounding as the lattice would."""
        cdef float narrow = <float>score
        cdef size_t i
        for i in range(count):
            if self.as_sentencepiece:
                narrow += <float>self.scores[ids[i]]
            else:
                score += self.scores[ids[i]]
        return narrow if self.as_sentencepiece else score

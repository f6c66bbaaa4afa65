cimport cython
from libc.math cimport INFINITY
from libc.stdint cimport int32_t, uint8_t, uint32_t

from ctok_core.models.edges cimport Edges
from ctok_core.models.model cimport Model, Word
from ctok_core.models.junctions cimport Junctions
from ctok_core.pieces cimport Context
from ctok_core.trie cimport Trie
from ctok_core.vocabulary cimport NO_TOKEN


cdef struct Cell:
    # The best path that ends at some byte of a word.
    double score
    double runner_up  # the score of the best one that arrives by another piece
    uint32_t start  # of its last piece
    int32_t token


cdef inline void clear_cells(Cell* cells, uint32_t size, double start_score) noexcept nogil:
    cdef uint32_t at
    for at in range(size + 1):
        cells[at] = Cell(-INFINITY, -INFINITY, 0, NO_TOKEN)
    cells[0].score = start_score


@cython.final
cdef class Unigram(Model):
    cdef Trie pieces
    cdef bytes score_bytes
    cdef const double* scores
    cdef double unknown_score
    cdef bint as_sentencepiece
    cdef readonly bint carries_score

    cdef Junctions junctions
    cdef double longest_separable  # in bytes
    cdef bint may_rebase_early  # within words that share a lattice

    cdef int fill_lattice(
        self, const uint8_t* text, uint32_t size, Cell* cells, Context* context, Edges* edges
    ) except -1 nogil
    cdef bint is_all_unknown(self, Word* word, Context* context) except -1 nogil
    cdef int encode_together(self, Word** words, size_t count, Context* context) except -1 nogil
    cdef int encode_after(self, Word* word, double* score, Context* context) except -1 nogil
    cdef int read_best_path(
        self, Word* word, const Cell* cells, uint32_t start, Context* context
    ) except -1 nogil
    cdef bint is_close_call(self, const Word* word, const Cell* cells) noexcept nogil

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

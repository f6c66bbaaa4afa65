cimport cython
from libc.math cimport INFINITY
from libc.stdint cimport int32_t, uint8_t, uint32_t

from ctok_core.models.edges cimport Edges
from ctok_core.models.model cimport UNKNOWN, Model, Word
from ctok_core.models.junctions cimport Junctions
from ctok_core.pieces cimport Context
from ctok_core.trie cimport Trie
from ctok_core.vocabulary cimport NO_TOKEN


cdef enum:
    REBASE_AT = 100_000
    EARLY_SCORE = 8192  # below it, float32 sums are 16 times as exact as near REBASE_AT
    WIDEST_TRUSTED_SUM = 250  # of one word
    # Among a word's steps: first, that it is delicate after EARLY_SCORE; later, one more unknown
    # character in a fused run.
    MARK = UNKNOWN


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
    cdef int delicacy_of(self, const Word* word, const Cell* cells) noexcept nogil
    cdef uint32_t write_steps(self, const Word* word, uint32_t* steps) noexcept nogil

    cdef inline bint can_trust(self, uint32_t first_step, double score) noexcept nogil:
        """Say whether a word that is not delicate keeps its tokens after this running score."""
        if not self.as_sentencepiece:
            return abs(score) < 1e8
        return abs(score) < (EARLY_SCORE if first_step == MARK else REBASE_AT) - WIDEST_TRUSTED_SUM

    cdef inline size_t replay(self, uint32_t* steps, size_t count, double* score) noexcept nogil:
        """Add a word's steps to the score as the lattice would. Leave its ids, and count them."""
        cdef float narrow = <float>score[0]
        cdef size_t i, kept = 0
        if not self.as_sentencepiece:
            for i in range(count):
                score[0] += self.scores[steps[i]]
            return count
        for i in range(count):
            if steps[i] != MARK:
                narrow += <float>self.scores[steps[i]]
                steps[kept] = steps[i]
                kept += 1
            elif i:
                narrow += <float>self.unknown_score
        score[0] = narrow
        return kept

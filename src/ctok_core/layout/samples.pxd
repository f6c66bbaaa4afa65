cimport cython
from libc.stdint cimport int64_t

from ctok_core.engine.rows cimport Texts


@cython.final
cdef class Samples:
    cdef Texts texts  # all first sequences, then all second ones
    cdef size_t count
    cdef size_t sequence_count  # in each sample
    cdef bint is_batch
    cdef int64_t* word_starts  # if the sequences are lists of words: each one's first text

    cdef int read(self, first, second, bint split_into_words) except -1
    cdef int read_words(self, sequences) except -1

    cdef inline size_t first_text(self, size_t sequence) noexcept:
        return self.word_starts[sequence] if self.word_starts else sequence

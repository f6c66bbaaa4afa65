cimport cython
from libc.stdint cimport uint8_t, uint32_t, uint64_t

from ctok_core.memory cimport Arena


cdef struct Word:
    const uint8_t* text  # valid UTF-8, never empty, followed by PADDING readable bytes
    uint64_t count  # at least 1
    uint32_t size
    uint32_t hashed


@cython.final
cdef class WordCounts:
    cdef readonly str pipeline  # identifies what split the words, if that is known
    cdef Word* words  # in order of arrival, which varies from run to run
    cdef size_t count  # of distinct words
    cdef size_t total_size  # of their texts, in bytes
    cdef size_t capacity  # of words
    cdef uint32_t* slots  # a hash table of indices plus one; NULL until it is needed
    cdef size_t slot_mask
    cdef Arena arena
    cdef uint8_t* spare  # room for more text
    cdef size_t spare_size

    cdef int index(self, size_t count) except -1 nogil
    cdef void drop_index(self) noexcept nogil
    cdef uint32_t* slot_of(self, const uint8_t* text, size_t size, uint32_t hashed) noexcept nogil
    cdef int add(self, const Word* new) except -1 nogil
    cdef const Word* likely_match(self, const Word* word) noexcept nogil
    cdef int add_words(self, const Word* words, size_t count) except -1 nogil
    cdef void clear(self) noexcept nogil
    # A copy of `words` in byte order, to be released with free(). The texts belong to `self`.
    cdef Word* sorted_words(self) except NULL nogil


cdef Word word_of(const uint8_t* text, size_t size, uint64_t count) noexcept nogil

cimport cython
from libc.stdint cimport int32_t, uint8_t, uint32_t, uint64_t

from ctok_core.pieces cimport Piece


cdef enum:
    NO_TOKEN = -1
    ID_BITS = 21
    ID_MASK = (1 << ID_BITS) - 1
    MAX_IDS = ID_MASK - 1  # the two highest numbers serve as marks
    EXPECTED_AT_ONCE = 64


cdef struct Spelling:
    uint32_t start  # in Vocabulary.text; 0 where no token has this id
    uint32_t size


@cython.final
cdef class Vocabulary:
    cdef readonly uint32_t size  # the highest id plus one
    cdef uint32_t count  # of distinct tokens
    cdef uint8_t* text  # every spelling, followed by PADDING bytes
    cdef size_t text_size, text_capacity
    cdef Spelling* spellings
    cdef size_t capacity  # of spellings
    cdef uint32_t* slots  # a hash table of ids plus one, under some bits of the hash
    cdef uint32_t slot_mask

    cdef int put_list(self, list tokens) except -1
    cdef int put_dict(self, dict tokens, str alphabet) except -1
    cdef int grow(self, size_t size) except -1
    cdef int reserve(self, size_t size) except -1
    cdef int put(self, uint32_t token, const uint8_t* text, size_t size) except -1
    cdef int put_str(self, uint32_t token, object text) except -1
    cdef int put_spelled(self, uint32_t token, object raw, str alphabet) except -1
    cdef int index(self) except -1
    cdef uint32_t* slot_of(self, const uint8_t* text, size_t size, uint64_t hashed) noexcept nogil
    cdef void expect(self, const Piece* pieces, size_t count) noexcept nogil
    cdef int32_t find(self, const uint8_t* text, size_t size) noexcept nogil
    cdef int32_t find_str(self, object text) except -2

    cdef inline bint has(self, uint64_t token) noexcept nogil:
        return token < self.size and self.spellings[token].start != 0

    cdef inline const uint8_t* text_of(self, uint32_t token) noexcept nogil:
        return self.text + self.spellings[token].start

    cdef inline uint32_t size_of(self, uint32_t token) noexcept nogil:
        return self.spellings[token].size

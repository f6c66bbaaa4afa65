cimport cython
from libc.stdint cimport uint8_t, uint32_t, uint64_t


cdef enum:
    HASH_BITS = 20


cdef inline uint32_t pair_bit(uint64_t left, uint64_t right) noexcept nogil:
    return (left << 32 | right) * 0x9E3779B97F4A7C15ULL >> 64 - HASH_BITS


cdef inline bint has_bit(const uint8_t* bits, uint32_t bit) noexcept nogil:
    return (<const uint32_t*>bits)[bit // 32] >> bit % 32 & 1


cdef inline bint joins_parts(const uint64_t* partial, const uint8_t* place) noexcept nogil:
    """Say whether a merge across a place may take only part of a character beside it.

    It may read a byte of padding, which does not change the answer.
    """
    return partial != NULL and partial[place[0] << 8 | (place - 1)[0]] >> (place[1] & 63) & 1


@cython.final
cdef class Junctions:
    cdef uint8_t* bits  # by the hash of a pair
    # Places where a side is part of a character, or NULL if there are none. The byte after and
    # the byte before choose a word, and the low bits of the next byte a bit.
    cdef uint64_t* partial
    cdef uint8_t* known  # a bit for each code point that a cut may lie beside, or NULL for all

    cdef void add(self, uint32_t left, uint32_t right) noexcept
    cdef int add_partial(self, uint8_t last_byte, const uint8_t* after, uint32_t size) except -1
    cdef int add_between(
        self, const uint8_t* left, uint32_t left_size, const uint8_t* right, uint32_t right_size
    ) except -1
    cdef size_t fragment(self, const uint8_t* text, uint32_t size, uint32_t* ends) noexcept nogil

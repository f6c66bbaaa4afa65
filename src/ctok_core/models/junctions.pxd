cimport cython
from libc.stdint cimport uint8_t, uint32_t


@cython.final
cdef class Junctions:
    cdef uint8_t* bits  # by the hash of a pair
    cdef bint has_partial
    cdef uint8_t* known  # a bit for each code point that a cut may lie beside, or NULL for all

    cdef void add(self, uint32_t left, uint32_t right) noexcept
    cdef void add_partial(self, uint32_t last_byte, uint32_t start, uint32_t known_bytes) noexcept
    cdef void add_between(
        self, const uint8_t* left, uint32_t left_size, const uint8_t* right, uint32_t right_size
    ) noexcept
    cdef size_t fragment(self, const uint8_t* text, uint32_t size, uint32_t* ends) noexcept nogil

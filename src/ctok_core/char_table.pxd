cimport cython
from libc.stdint cimport uint16_t, uint32_t


@cython.final
cdef class CharTable:
    cdef uint16_t* basic  # indexed by the code points below 0x10000
    cdef bytes starts, values

    cdef uint16_t search(self, uint32_t code) noexcept nogil

    cdef inline uint16_t get(self, uint32_t code) noexcept nogil:
        return self.basic[code] if code < 0x10000 else self.search(code)

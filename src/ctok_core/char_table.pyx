"""A small number for every code point."""

cimport cython
from cpython.bytes cimport PyBytes_FromStringAndSize
from libc.stdlib cimport free

from ctok_core.memory cimport allocate


cdef extern from "Python.h":
    const char* PyBytes_AS_STRING(object) noexcept nogil
    Py_ssize_t PyBytes_GET_SIZE(object) noexcept nogil


@cython.final
cdef class CharTable:
    """Code points from `starts[i]` up to the next start have `values[i]`; earlier ones have 0.

    `starts` holds ascending uint32 and `values` as many uint16.
    """

    def __cinit__(self, bytes starts not None, bytes values not None):
        cdef size_t count = len(values) // 2, i, code
        if <size_t>len(starts) != 4 * count:
            raise ValueError("a character table needs one value for each start")
        self.starts, self.values = starts, values
        self.basic = <uint16_t*>allocate(0x10000, sizeof(uint16_t))
        cdef const uint32_t* start = <const uint32_t*>PyBytes_AS_STRING(starts)
        cdef const uint16_t* value = <const uint16_t*>PyBytes_AS_STRING(values)
        cdef size_t end
        for i in range(count):
            end = min(start[i + 1], 0x10000) if i + 1 < count else 0x10000
            if value[i]:
                for code in range(start[i], end):
                    self.basic[code] = value[i]

    def __dealloc__(self):
        free(self.basic)

    def __getitem__(self, uint32_t code):
        return self.get(code)

    def basic_plane(self):
        """Return the values of the first 65,536 code points, as uint16."""
        return PyBytes_FromStringAndSize(<char*>self.basic, 0x10000 * sizeof(uint16_t))

    cdef uint16_t search(self, uint32_t code) noexcept nogil:
        cdef const uint32_t* starts = <const uint32_t*>PyBytes_AS_STRING(self.starts)
        cdef size_t low = 0, high = PyBytes_GET_SIZE(self.values) // 2, middle
        while low < high:
            middle = (low + high) // 2
            if starts[middle] <= code:
                low = middle + 1
            else:
                high = middle
        return (<const uint16_t*>PyBytes_AS_STRING(self.values))[low - 1] if low else 0

cimport cython
from cpython.object cimport PyObject
from libc.stdint cimport int32_t, uint8_t

from ctok_core.memory cimport Arena


cdef struct Token:
    const uint8_t* text  # padded
    size_t size
    int32_t id  # NO_TOKEN if it was joined from several
    bint first
    bint last
    bint settled  # no later rule applies


cdef class Rule:
    cdef readonly bint minds_first, minds_last

    cdef int apply(self, Token* token, Arena* arena) except -1 nogil


@cython.final
cdef class Rules(Rule):
    cdef tuple rules
    cdef PyObject** items
    cdef size_t count

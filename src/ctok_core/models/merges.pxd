cimport cython
from libc.stdint cimport uint32_t

from ctok_core.vocabulary cimport Vocabulary


cdef struct Merge:
    uint32_t left
    uint32_t right
    uint32_t result


cdef enum:
    MAX_MERGES = (1 << 22) - 2


@cython.final
cdef class Merges:
    cdef readonly Vocabulary vocabulary
    cdef readonly bytes packed
    cdef const Merge* items
    cdef size_t count

cimport cython
from libc.stdint cimport uint32_t

from ctok_core.models.junctions cimport Junctions
from ctok_core.models.model cimport Word


@cython.final
cdef class HeadStart:
    cdef Junctions junctions
    cdef uint32_t* tokens  # by code point below 0x10000: an id plus one, or 0

    cdef void join_characters(self, Word* word) noexcept nogil

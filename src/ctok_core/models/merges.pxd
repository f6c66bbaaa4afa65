cimport cython
from libc.stdint cimport uint8_t, uint32_t

from ctok_core.vocabulary cimport Vocabulary


cdef struct Merge:
    uint32_t left
    uint32_t right
    uint32_t result


cdef struct Bytes:
    const uint8_t* text
    Py_ssize_t size


cdef enum:
    MAX_MERGES = (1 << 22) - 2


cdef bint split_merge(Bytes* left, Bytes* right) noexcept
cdef bint find_merge(
    Vocabulary vocabulary, Bytes left, Bytes right, Py_ssize_t dropped, Merge* merge
) noexcept


@cython.final
cdef class Merges:
    cdef readonly Vocabulary vocabulary
    cdef readonly bytes packed
    cdef const Merge* items
    cdef size_t count

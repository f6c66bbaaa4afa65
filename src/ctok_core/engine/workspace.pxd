cimport cython
from libc.stdint cimport uint32_t

from ctok_core.engine.cache cimport Table
from ctok_core.memory cimport PADDING, Arena
from ctok_core.pieces cimport Call


cdef struct Output:
    # A growing list of ids, or of the four numbers of each Record.
    uint32_t* items
    size_t count
    size_t capacity
    size_t discarded  # by a call that only counts


cdef struct Record:
    # A token and where it came from. The id is last, where a cache value keeps its count.
    uint32_t start  # in characters
    uint32_t end
    uint32_t word
    uint32_t id


cdef enum:
    RECORD = 4  # numbers in a Record


@cython.final
cdef class Workspace(Call):
    cdef Table* table
    cdef Arena spare_arena
    cdef Output fresh  # results of the current window's misses
    cdef Output output

    cdef void shrink(self) noexcept nogil


cdef int grow(Output* output, size_t extra) except -1 nogil


cdef inline uint32_t* room_for(Output* output, size_t extra) except NULL nogil:
    """Return the end of the list, where `extra` more items and padding now fit."""
    if output.count + extra + PADDING > output.capacity:
        grow(output, extra)
    return output.items + output.count

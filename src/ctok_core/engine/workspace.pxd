cimport cython
from libc.stdint cimport uint32_t

from ctok_core.engine.cache cimport Table
from ctok_core.engine.pace cimport Pace
from ctok_core.engine.values cimport INLINE, Value, count_of, is_spilled, unpack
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
    cdef Pace pace
    cdef Workspace partner  # for the first thread that helps, once one has

    cdef void shrink(self) noexcept nogil


cdef int grow(Output* output, size_t extra) except -1 nogil


cdef inline uint32_t* room_for(Output* output, size_t extra) except NULL nogil:
    """Return the end of the list, where `extra` more items and padding now fit."""
    if output.count + extra + PADDING > output.capacity:
        grow(output, extra)
    return output.items + output.count


cdef inline int write_values(Output* output, const Value* values, size_t count) except -1 nogil:
    cdef uint32_t* out = room_for(output, INLINE * count)
    cdef const uint32_t* limit = output.items + output.capacity - PADDING
    cdef const Value* end = values + count
    cdef Value value
    while values < end:
        value = values[0]
        if is_spilled(&value) and out + count_of(&value) + INLINE * (end - values) > limit:
            output.count = out - output.items
            out = room_for(output, count_of(&value) + INLINE * (end - values))
            limit = output.items + output.capacity - PADDING
        out = unpack(&value, out)
        values += 1
    output.count = out - output.items
    return 0

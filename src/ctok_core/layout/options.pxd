cimport cython
from libc.stdint cimport int64_t


cdef enum Strategy:
    KEEP_ALL
    LONGEST_FIRST
    ONLY_FIRST
    ONLY_SECOND


cdef struct Pad:
    bint wanted, left
    int64_t length  # or -1 for that of the longest row
    int64_t multiple
    int64_t id, type_id


@cython.final
cdef class Options:
    cdef bint add_special_tokens, split_into_words
    cdef object special, threads
    cdef Strategy strategy
    cdef size_t max_length, stride
    cdef bint cuts_left, overflows
    cdef Pad pad

    cdef int set_truncation(self, truncation, max_length, stride, side, defaults) except -1
    cdef int set_padding(self, padding, max_length, multiple, side, defaults) except -1
    cdef size_t room_beside(self, size_t fixed_count) except? 0

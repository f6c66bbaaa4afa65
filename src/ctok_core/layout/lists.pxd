from libc.stdint cimport int64_t


cdef list int_list(const int64_t* values, size_t count, bint negative_is_none)
cdef list span_list(const int64_t* values, size_t count)

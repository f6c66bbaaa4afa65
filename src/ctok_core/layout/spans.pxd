from libc.stdint cimport int64_t


cdef list span_list(const int64_t* values, size_t count)

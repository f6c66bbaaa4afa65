from libc.stdint cimport int64_t, uint32_t


cdef list id_list(const uint32_t* ids, size_t count)
cdef list int_list(const int64_t* values, size_t count, bint negative_is_none)
cdef object int_object(int64_t value)

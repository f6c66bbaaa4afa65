from libc.stdint cimport uint8_t
from libc.stdlib cimport free
from libc.string cimport memcpy

from ctok_core.memory cimport PADDING


cdef enum:
    LOCAL_SIZE = 8192


cdef struct Buffer:
    # Padded bytes that grow. A short call never leaves the stack.
    uint8_t* data
    size_t size
    size_t capacity
    uint8_t[LOCAL_SIZE] local


cdef int grow(Buffer* buffer, size_t extra) except -1 nogil
cdef size_t unfinished_size(const uint8_t* text, size_t size) noexcept nogil
cdef int repair(Buffer* buffer, bint each_byte) except -1 nogil
cdef str to_str(Buffer* buffer, bint each_byte)


cdef inline void open_buffer(Buffer* buffer) noexcept nogil:
    buffer.data = buffer.local
    buffer.size = 0
    buffer.capacity = LOCAL_SIZE - PADDING


cdef inline void close_buffer(Buffer* buffer) noexcept nogil:
    if buffer.data != buffer.local:
        free(buffer.data)


cdef inline uint8_t* reserve(Buffer* buffer, size_t extra) except NULL nogil:
    """Return the end of the bytes, with room for `extra` more."""
    if extra > buffer.capacity - buffer.size:
        grow(buffer, extra)
    return buffer.data + buffer.size


cdef inline int append(Buffer* buffer, const void* text, size_t size) except -1 nogil:
    memcpy(reserve(buffer, size), text, size)
    buffer.size += size
    return 0

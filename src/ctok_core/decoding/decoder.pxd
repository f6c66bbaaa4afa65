from libc.stdint cimport uint8_t, uint32_t

from ctok_core.decoding.output cimport Buffer
from ctok_core.vocabulary cimport Vocabulary


cdef class Stream:
    cdef Decoder decoder
    cdef size_t position
    cdef str prompt_text  # the end of the prompt's text, while it is still to come out

    cdef str advance(self, const uint32_t* ids, size_t count, bint final)
    cdef str without_prompt(self, str text)


cdef class Decoder:
    cdef Vocabulary tokens
    cdef bint repairs_each_byte  # an invalid byte, not a broken character, gives one U+FFFD

    cdef int write(
        self, const uint32_t* ids, size_t count, bint skip_special, bint raw, Buffer* out
    ) except -1 nogil
    cdef Stream new_stream(self, bint skip_special)

    cdef int check(self, const uint32_t* ids, size_t count, size_t position) except -1 nogil
    cdef object run(self, object ids, bint skip_special, bint raw)
    cdef Py_ssize_t decode_into(
        self, const uint32_t* ids, size_t count, bint skip_special, uint8_t* out, size_t capacity
    ) except -1 nogil

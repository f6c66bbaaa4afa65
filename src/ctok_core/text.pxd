from cpython.unicode cimport PyUnicode_DATA, PyUnicode_GET_LENGTH, PyUnicode_KIND
from libc.stdint cimport uint8_t, uint16_t, uint32_t

from ctok_core.memory cimport Arena
from ctok_core.pieces cimport Piece


cdef extern from "Python.h":
    bint PyUnicode_IS_ASCII(object)


cdef enum Form:
    # The first three are the kinds of a Python str, and their bytes a character.
    LATIN1 = 1
    UCS2 = 2
    UCS4 = 4
    ASCII = 5
    UTF8 = 6  # not yet validated


cdef struct Text:
    # A caller's text, read in place.
    const void* data
    size_t length  # in units: characters of a str, bytes of UTF-8
    Form form


cdef inline Text view_str(str text) noexcept:
    cdef Form form = ASCII if PyUnicode_IS_ASCII(text) else <Form>PyUnicode_KIND(text)
    return Text(PyUnicode_DATA(text), PyUnicode_GET_LENGTH(text), form)


cdef inline uint32_t unit_at(const Text* text, size_t at) noexcept nogil:
    if text.form == UCS2:
        return (<const uint16_t*>text.data)[at]
    if text.form == UCS4:
        return (<const uint32_t*>text.data)[at]
    return (<const uint8_t*>text.data)[at]


cdef inline size_t unit_size(const Text* text) noexcept nogil:
    """Return the bytes that a unit takes where the text lies."""
    return 1 if text.form >= ASCII else text.form


cdef inline size_t most_bytes_per_unit(const Text* text) noexcept nogil:
    return 1 if text.form >= ASCII else min(<int>text.form + 1, 4)


cdef inline bint is_surrogate_pair(const Text* text, size_t at) noexcept nogil:
    return (
        unit_at(text, at) >> 10 == 0xD800 >> 10
        and at + 1 < text.length
        and unit_at(text, at + 1) >> 10 == 0xDC00 >> 10
    )


cdef size_t valid_prefix(const uint8_t* text, size_t size) noexcept nogil
cdef size_t boundary_from(const Text* text, size_t at) noexcept nogil
cdef Py_ssize_t write_utf8(const Text* text, size_t start, size_t end, uint8_t* out) except -1 nogil
cdef int read_whole(const Text* text, Piece* piece, Arena* arena) except -1 nogil
cdef int refuse_long_piece() except -1 nogil

"""Copies the large tables of a JSON file into place, without a Python object for each token.

A JSON library has checked the syntax already, and decodes the few strings that have escapes, as
`unescape`. Each function returns None for anything but a plain, sound table, and leaves it to
that library to read the table or to say what is wrong.
"""

cimport cython
from cpython.buffer cimport PyBUF_SIMPLE, PyBuffer_Release, PyObject_GetBuffer
from cpython.bytes cimport PyBytes_FromStringAndSize
from cpython.unicode cimport PyUnicode_AsUTF8AndSize
from libc.stdint cimport uint8_t, uint32_t
from libc.string cimport memcmp, memcpy, memset

from ctok_core.models.merges cimport Bytes, Merge, Merges, find_merge, split_merge
from ctok_core.text cimport valid_prefix
from ctok_core.vocabulary cimport MAX_IDS, Vocabulary

from ctok_core.decimals import read_decimals


@cython.final
cdef class Cursor:
    cdef Py_buffer buffer
    cdef const uint8_t* at
    cdef const uint8_t* end
    cdef object unescape
    cdef object older, newer  # keep the last two unescaped strings alive

    def __cinit__(self, table, unescape):
        PyObject_GetBuffer(table, &self.buffer, PyBUF_SIMPLE)
        self.at = <const uint8_t*>self.buffer.buf
        self.end = self.at + self.buffer.len
        self.unescape = unescape

    def __dealloc__(self):
        PyBuffer_Release(&self.buffer)

    cdef inline void skip_space(self) noexcept:
        cdef const uint8_t* at = self.at
        while at < self.end and at[0] <= c" ":
            at += 1
        self.at = at

    cdef inline bint skip(self, uint8_t mark) noexcept:
        self.skip_space()
        if self.at == self.end or self.at[0] != mark:
            return False
        self.at += 1
        return True

    cdef inline bint string(self, Bytes* text) except -1:
        cdef bint has_escapes = False
        if not self.skip(c'"'):
            return False
        cdef const uint8_t* start = self.at
        cdef const uint8_t* at = start
        while at < self.end and at[0] != c'"':
            if at[0] == c"\\":
                has_escapes = True
                at += 1
            at += 1
        if at >= self.end:
            return False
        self.at = at + 1
        text[0] = Bytes(start, at - start)
        if has_escapes:
            self.older, self.newer = self.newer, self.unescape((start - 1)[:text.size + 2])
            text.text = <const uint8_t*>PyUnicode_AsUTF8AndSize(self.newer, &text.size)
        return True

    cdef inline bint token_id(self, uint32_t* token) noexcept:
        self.skip_space()
        cdef const uint8_t* start = self.at
        token[0] = 0
        while self.at < self.end and c"0" <= self.at[0] <= c"9" and token[0] < MAX_IDS:
            token[0] = 10 * token[0] + self.at[0] - c"0"
            self.at += 1
        return self.at > start and token[0] < MAX_IDS

    cdef inline Bytes word(self) noexcept:
        """Read up to a space, a comma or a closing bracket."""
        self.skip_space()
        cdef const uint8_t* start = self.at
        while self.at < self.end and self.at[0] > c" " and self.at[0] not in b",]":
            self.at += 1
        return Bytes(start, self.at - start)


cdef inline bint put_checked(Vocabulary vocabulary, uint32_t token, Bytes text) except -1:
    """Add a token, and return whether it is valid UTF-8."""
    vocabulary.grow(token + 1)
    vocabulary.put(token, text.text, text.size)
    memset(vocabulary.text + vocabulary.text_size, 0, 8)
    return valid_prefix(vocabulary.text_of(token), text.size) == text.size


def copy_vocabulary(table, unescape):
    """Read {"token": id, ...}."""
    cdef Cursor cursor = Cursor(table, unescape)
    cdef Vocabulary vocabulary = Vocabulary()
    cdef Bytes text
    cdef uint32_t token, count = 0
    while cursor.skip(c"," if count else c"{"):
        if not (cursor.string(&text) and cursor.skip(c":") and cursor.token_id(&token)):
            return None
        if vocabulary.has(token) or not put_checked(vocabulary, token, text):
            return None
        count += 1
    vocabulary.index()
    return vocabulary if cursor.skip(c"}") and vocabulary.count == count else None


def copy_scored_vocabulary(table, unescape):
    """Read [["token", score], ...], and return the vocabulary and the scores."""
    cdef Cursor cursor = Cursor(table, unescape)
    cdef Vocabulary vocabulary = Vocabulary()
    cdef bytes numbers = PyBytes_FromStringAndSize(NULL, cursor.buffer.len)
    cdef Py_ssize_t used = 0
    cdef Bytes text
    while cursor.skip(c"," if used else c"["):
        if not (cursor.skip(c"[") and cursor.string(&text) and cursor.skip(c",")):
            return None
        if not put_checked(vocabulary, vocabulary.size, text):
            return None
        text = cursor.word()
        if not cursor.skip(c"]"):
            return None
        memcpy(<char*>numbers + used, text.text, text.size)
        used += text.size + 1
        (<char*>numbers)[used - 1] = c","
    vocabulary.index()
    return (vocabulary, read_decimals(numbers[:used - 1])) if used and cursor.skip(c"]") else None


def copy_merges(table, unescape, Vocabulary vocabulary not None, str prefix not None):
    """Read ["left right", ...] or [["left", "right"], ...]."""
    cdef Cursor cursor = Cursor(table, unescape)
    # The shortest merge takes four bytes, and the pages that stay unused cost nothing.
    cdef Py_ssize_t room = cursor.buffer.len // 4 + 1
    cdef bytes packed = PyBytes_FromStringAndSize(NULL, room * sizeof(Merge))
    cdef Merge* merges = <Merge*><char*>packed
    cdef Py_ssize_t dropped = len(prefix.encode()), count = 0
    cdef Merge merge = Merge(0, 0, 0)
    cdef Bytes left, right
    while cursor.skip(c"," if count else c"["):
        if cursor.skip(c"["):
            if not (cursor.string(&left) and cursor.skip(c",") and cursor.string(&right)):
                return None
            if not cursor.skip(c"]"):
                return None
        elif not (cursor.string(&left) and split_merge(&left, &right)):
            return None
        elif right.text - left.text >= 8 and memcmp(left.text, b"#version", 8) == 0:
            return None
        if not find_merge(vocabulary, left, right, dropped, &merge):
            return None
        merges[count] = merge
        count += 1
    return Merges(vocabulary, packed[:count * sizeof(Merge)]) if cursor.skip(c"]") else None

"""The documents in a block of a file, as texts, without a Python str for each."""

cimport cython
from cpython.buffer cimport PyBUF_SIMPLE, PyBuffer_Release, PyObject_GetBuffer
from cpython.bytes cimport PyBytes_FromStringAndSize
from libc.stdint cimport uint8_t, uint32_t
from libc.string cimport memchr, memcpy

from ctok_core.engine.rows cimport Texts
from ctok_core.memory cimport reallocate
from ctok_core.primitives cimport load64
from ctok_core.text cimport ASCII, UTF8, Text
from ctok_core.utf8 cimport write_char


cdef size_t newlines_in(const uint8_t* text, size_t size) noexcept nogil:
    cdef size_t i, span, total = 0
    cdef uint8_t count  # as narrow as the text, so that the loop is vectorised well
    while size:
        span, count = min(size, <size_t>240), 0
        for i in range(span):
            count += text[i] == b"\n"
        total += count
        text += span
        size -= span
    return total


def count_newlines(bytes data not None):
    cdef const uint8_t* text = data
    cdef size_t count, size = len(data)
    with nogil:
        count = newlines_in(text, size)
    return count


cdef inline const uint8_t* skip_ascii(const uint8_t* at, const uint8_t* end) noexcept nogil:
    """Return a position up to which the text is ASCII, at most 16 bytes short of the last."""
    while end - at >= 16 and not (load64(at) | load64(at + 8)) & 0x8080808080808080ULL:
        at += 16
    return at


cdef inline bint is_blank(const uint8_t* at, const uint8_t* end) noexcept nogil:
    while at < end and at[0] in b" \t":
        at += 1
    return at == end


@cython.final
cdef class Lines(Texts):
    """The lines of UTF-8 that are not blank, or with `keep_newlines` all of them as they are."""

    def __init__(self, bytes data not None, bint keep_newlines):
        if self.owner is not None:
            raise TypeError("these texts are already set")
        cdef const uint8_t* at = data
        cdef const uint8_t* end = at + len(data)
        cdef const uint8_t* ascii_end = at
        cdef const uint8_t* newline
        cdef Text* line
        cdef size_t capacity = 0
        self.owner = data
        with nogil:
            while at < end:
                newline = <const uint8_t*>memchr(at, b"\n", end - at)
                if not newline:
                    newline = end
                if keep_newlines or not is_blank(at, newline):
                    if self.count == capacity:
                        capacity = 2 * capacity + 1024
                        self.items = <Text*>reallocate(self.items, capacity, sizeof(Text))
                    if ascii_end <= at:
                        ascii_end = skip_ascii(at, end)
                    line = self.items + self.count
                    line.data, line.length = at, newline - at + (keep_newlines and newline < end)
                    line.form = ASCII if newline <= ascii_end else UTF8  # ASCII is not validated
                    self.units += line.length
                    self.count += 1
                at = newline + 1


cdef inline uint32_t read_hex(const uint8_t* digits) noexcept nogil:
    cdef uint32_t code = 0
    cdef size_t i
    for i in range(4):
        code = code << 4 | (digits[i] & 15) + 9 * (digits[i] >> 6 & 1)
    return code & 0xFFFF


cdef bytes escape_table = bytes.maketrans(b"bfnrt", b"\b\f\n\r\t")
cdef const uint8_t* unescaped = escape_table


cdef size_t unescape(const uint8_t* at, size_t size, uint8_t* start) noexcept nogil:
    """Write the content of a sound JSON string, which never grows, and return its size."""
    cdef const uint8_t* end = at + size
    cdef const uint8_t* escape
    cdef uint8_t* out = start
    cdef uint32_t code
    while at < end:
        if at[0] != b"\\" or end - at < 2:
            escape = <const uint8_t*>memchr(at + 1, b"\\", end - at - 1)
            size = (escape if escape else end) - at
            memcpy(out, at, size)
            at += size
            out += size
        elif at[1] != b"u" or end - at < 6:
            out[0] = unescaped[at[1]]
            at += 2
            out += 1
        else:
            code = read_hex(at + 2)
            at += 6
            if code >> 10 == 0xD800 >> 10 and end - at >= 6:
                code = 0x10000 + ((code & 0x3FF) << 10 | read_hex(at + 2) & 0x3FF)
                at += 6
            out += write_char(out, code)
    return out - start


@cython.final
cdef class JsonStrings(Texts):
    """The texts of JSON values, given as buffers whose syntax a JSON library has checked."""

    def __init__(self, list values not None):
        if self.owner is not None:
            raise TypeError("these texts are already set")
        cdef Py_buffer buffer
        cdef Text* text
        cdef tuple kept = tuple(values)
        cdef size_t i, size = 0, count = len(kept)
        self.owner = kept
        self.items = <Text*>reallocate(NULL, count, sizeof(Text))
        for i in range(count):
            PyObject_GetBuffer(kept[i], &buffer, PyBUF_SIMPLE)
            self.items[i] = Text(<const uint8_t*>buffer.buf + 1, buffer.len - 2, UTF8)
            is_string = buffer.len >= 2 and (<const char*>buffer.buf)[0] == b'"'
            size += buffer.len
            PyBuffer_Release(&buffer)
            if not is_string:
                raise ValueError(f"value {i} is not a string")

        cdef bytes content = PyBytes_FromStringAndSize(NULL, size)
        cdef uint8_t* out = content
        with nogil:
            for i in range(count):
                text = self.items + i
                text.length = unescape(<const uint8_t*>text.data, text.length, out + self.units)
                text.data = out + self.units
                self.units += text.length
        self.owner, self.count = content, count

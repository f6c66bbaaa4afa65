"""Pads rows that were tokenized earlier, as a data collator does at every step."""

from cpython.long cimport PyLong_AsLongLong
from libc.stdint cimport int64_t

from ctok_core.layout.layout cimport new_array


cdef size_t padding_for(size_t length, size_t width, size_t row) except? 0:
    if length > width:
        raise ValueError(f"row {row} has {length} items, more than the padded length {width}")
    return width - length


def pad_rows(rows, size_t width, int64_t filler, bint left=False):
    """Return rows of ints as an int64 array that is `width` wide."""
    cdef tuple snapshot = tuple(rows), items
    cdef int64_t* out = NULL
    cdef size_t row, i, padding
    array = new_array((len(snapshot), width), &out)
    for row in range(len(snapshot)):
        given = snapshot[row]
        if type(given) is not list and hasattr(given, "tolist"):
            given = given.tolist()
        items = tuple(given)
        padding = padding_for(len(items), width, row)
        for i in range(padding):
            out[i if left else len(items) + i] = filler
        for i in range(len(items)):
            out[padding * left + i] = PyLong_AsLongLong(items[i])
        out += width
    return array


def attention_masks(lengths, size_t width, bint left=False):
    """Return an int64 array with a row of so many ones for each length, padded with zeros."""
    cdef tuple snapshot = tuple(lengths)
    cdef int64_t* out = NULL
    cdef size_t row, i, padding
    array = new_array((len(snapshot), width), &out)
    for row in range(len(snapshot)):
        padding = padding_for(snapshot[row], width, row)
        for i in range(width):
            out[i] = i >= padding if left else i < width - padding
        out += width
    return array

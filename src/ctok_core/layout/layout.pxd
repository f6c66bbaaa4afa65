cimport cython
from libc.stdint cimport int64_t, uint32_t

from ctok_core.engine.rows cimport Rows
from ctok_core.layout.options cimport Pad


cdef enum:
    FIXED = 2  # an Item's source, beside 0 and 1 for the two texts


cdef struct Item:
    # One place in a template.
    uint32_t source
    uint32_t id  # if it is fixed
    uint32_t type_id


cdef struct Run:
    # Neighbouring tokens of one text.
    size_t start, count


cdef struct Excerpt:
    # The tokens of text in one row.
    size_t sample
    Run[2] runs


cdef enum Column:
    IDS
    TYPE_IDS
    ATTENTION_MASK
    SPECIAL_TOKENS_MASK
    SEQUENCE_IDS
    WORD_IDS
    OFFSETS


@cython.final
cdef class Layout:
    cdef Rows tokens  # ids, or Records if aligned
    cdef readonly bint aligned
    cdef readonly size_t sequence_count
    cdef readonly object spell
    cdef bytes template  # holds the items
    cdef const Item* items
    cdef size_t item_count
    cdef Excerpt* excerpts
    cdef size_t count, capacity
    cdef Pad pad
    cdef size_t fixed_count
    cdef size_t[2] uses  # of each text by the template
    cdef size_t width  # that shorter rows are padded to
    cdef size_t shortest, longest  # with padding

    cdef int set_template(self, bytes template) except -1
    cdef int reserve(self, size_t extra) except -1
    cdef void measure(self) noexcept
    cdef size_t unpadded_length(self, size_t row) noexcept nogil
    cdef size_t length(self, size_t row) noexcept nogil
    cdef Column column_of(self, key) except *
    cdef int64_t* write_row(self, Column column, size_t row, int64_t* out) noexcept nogil
    cdef object write_array(self, Column column, tuple shape)
    cdef object array_of(self, Column column)
    cdef object flat_array_of(self, Column column)
    cdef list lists_of(self, Column column, size_t first, size_t end)


cdef object new_array(tuple shape, int64_t** items)

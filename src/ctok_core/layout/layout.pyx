"""The rows of a call, kept as runs of tokens and written out one column at a time when asked."""

cimport cython
from cpython.buffer cimport PyBUF_WRITABLE, PyBuffer_Release, PyObject_GetBuffer
from cpython.list cimport PyList_New, PyList_SET_ITEM
from cpython.ref cimport Py_INCREF, PyObject
from cpython.tuple cimport PyTuple_New, PyTuple_SET_ITEM
from libc.stdint cimport uint64_t, uintptr_t
from libc.stdlib cimport free
from libc.string cimport memcpy

from ctok_core.engine.rows cimport IdObjects
from ctok_core.engine.workspace cimport RECORD, Record
from ctok_core.memory cimport reallocate
from ctok_core.primitives cimport atomic_load

import numpy


cdef extern from "Python.h":
    void PyObject_GC_UnTrack(void*)
    int PyGC_Disable()
    int PyGC_Enable()


cdef enum:
    KEPT_INTS = 1 << 18
    ITEMS_WITH_GIL = 1 << 16

cdef IdObjects INTS = IdObjects(KEPT_INTS, int)
cdef object empty_array = numpy.empty, INT64 = numpy.dtype(numpy.int64)
cdef dict COLUMNS = {
    "input_ids": IDS,
    "token_type_ids": TYPE_IDS,
    "attention_mask": ATTENTION_MASK,
    "special_tokens_mask": SPECIAL_TOKENS_MASK,
    "sequence_ids": SEQUENCE_IDS,
    "word_ids": WORD_IDS,
    "offset_mapping": OFFSETS,
}


cdef object new_array(tuple shape, int64_t** items):
    """Return an uninitialised int64 array, and note where its items are."""
    cdef Py_buffer view
    array = empty_array(shape, INT64)
    PyObject_GetBuffer(array, &view, PyBUF_WRITABLE)
    items[0] = <int64_t*>view.buf
    PyBuffer_Release(&view)
    return array


cdef inline int64_t* repeat(int64_t value, size_t count, int64_t* out) noexcept nogil:
    cdef size_t i
    for i in range(count):
        out[i] = value
    return out + count


cdef inline object int_object(int64_t value):
    if <uint64_t>value >= KEPT_INTS:
        return value
    cdef uint64_t kept = atomic_load(INTS.objects + value)
    if not kept:
        kept = INTS.create(value)
    return <object><PyObject*><uintptr_t>kept


cdef list int_list(const int64_t* values, size_t count, bint negative_is_none):
    cdef list result = PyList_New(count)
    cdef size_t i
    for i in range(count):
        item = None if negative_is_none and values[i] < 0 else int_object(values[i])
        Py_INCREF(item)
        PyList_SET_ITEM(result, i, item)
    return result


cdef list span_list(const int64_t* values, size_t count):
    cdef list result = PyList_New(count)
    cdef size_t i
    end = None
    # Pairs of ints form no cycles, so the collector need neither run for them nor know of them.
    cdef bint was_collecting = PyGC_Disable()
    try:
        for i in range(count):
            start = end if i and values[2 * i] == values[2 * i - 1] else int_object(values[2 * i])
            end = int_object(values[2 * i + 1])
            span = PyTuple_New(2)
            PyObject_GC_UnTrack(<PyObject*>span)
            Py_INCREF(start)
            PyTuple_SET_ITEM(span, 0, start)
            Py_INCREF(end)
            PyTuple_SET_ITEM(span, 1, end)
            Py_INCREF(span)
            PyList_SET_ITEM(result, i, span)
    finally:
        if was_collecting:
            PyGC_Enable()
    return result


@cython.final
cdef class Layout:
    """A row for each sample and each of its overflow windows. It never changes, and it pickles.

    The keys are input_ids, token_type_ids, attention_mask, special_tokens_mask and sequence_ids,
    and if it is aligned word_ids and offset_mapping. For no word or sequence, arrays have -1.
    """

    def __dealloc__(self):
        free(self.excerpts)

    def __len__(self):
        return self.count

    cdef int set_template(self, bytes template) except -1:
        cdef size_t i
        self.template, self.item_count = template, len(template) // sizeof(Item)
        self.items = <const Item*><const char*>template
        for i in range(self.item_count):
            if self.items[i].source < FIXED:
                self.uses[self.items[i].source] += 1
            else:
                self.fixed_count += 1
        return 0

    cdef int reserve(self, size_t extra) except -1:
        cdef size_t capacity = max(self.count + extra, 2 * self.capacity)
        if self.count + extra > self.capacity:
            self.excerpts = <Excerpt*>reallocate(self.excerpts, capacity, sizeof(Excerpt))
            self.capacity = capacity
        return 0

    cdef void measure(self) noexcept:
        """Settle the padding, once all rows are there."""
        cdef size_t row, length, longest = 0, shortest = <size_t>-1 if self.count else 0
        for row in range(self.count):
            length = self.unpadded_length(row)
            shortest, longest = min(shortest, length), max(longest, length)
        if self.pad.wanted:
            length = longest if self.pad.length < 0 else self.pad.length
            self.width = (length + self.pad.multiple - 1) // self.pad.multiple * self.pad.multiple
        self.shortest, self.longest = max(shortest, self.width), max(longest, self.width)

    cdef size_t unpadded_length(self, size_t row) noexcept nogil:
        cdef const Run* runs = self.excerpts[row].runs
        return self.fixed_count + self.uses[0] * runs[0].count + self.uses[1] * runs[1].count

    cdef size_t length(self, size_t row) noexcept nogil:
        return max(self.unpadded_length(row), self.width)

    cdef Column column_of(self, key) except *:
        cdef Column column = COLUMNS[key]
        if column >= WORD_IDS and not self.aligned:
            raise ValueError(f"there is no {key}, since the texts were not aligned")
        return column

    cdef int64_t* write_row(self, Column column, size_t row, int64_t* out) noexcept nogil:
        """Write one row of a column, and return its end."""
        cdef const Item* item = self.items
        cdef const Item* items_end = item + self.item_count
        cdef size_t i, length = self.unpadded_length(row), size = 2 if column == OFFSETS else 1
        cdef size_t padding = (max(length, self.width) - length) * size
        cdef int64_t filler = filler_of(column, &self.pad)
        cdef const uint32_t* ids
        cdef const Record* records
        cdef Run run
        if self.pad.left:
            out = repeat(filler, padding, out)
        if column == ATTENTION_MASK:
            out, item = repeat(1, length, out), items_end
        while item < items_end:
            if item.source >= FIXED:
                out = repeat(value_of(item, column, filler), size, out)
                item += 1
                continue
            run = self.excerpts[row].runs[item.source]
            if column == TYPE_IDS:
                repeat(item.type_id, run.count, out)
            elif column == SPECIAL_TOKENS_MASK:
                repeat(0, run.count, out)
            elif column == SEQUENCE_IDS:
                repeat(item.source, run.count, out)
            elif not self.aligned:
                ids = self.tokens.items + run.start
                for i in range(run.count):
                    out[i] = ids[i]
            else:
                records = <const Record*>self.tokens.items + run.start
                write_records(column, records, run.count, out)
            out += run.count * size
            item += 1
        return out if self.pad.left else repeat(filler, padding, out)

    cdef object write_array(self, Column column, tuple shape):
        cdef int64_t* out = NULL
        cdef size_t row
        array = new_array(shape + (2,) if column == OFFSETS else shape, &out)
        if self.count * self.longest <= ITEMS_WITH_GIL:
            for row in range(self.count):
                out = self.write_row(column, row, out)
        else:
            with nogil:
                for row in range(self.count):
                    out = self.write_row(column, row, out)
        return array

    cdef object array_of(self, Column column):
        if self.shortest != self.longest:
            raise ValueError(
                f"the rows have from {self.shortest} to {self.longest} tokens, so they make no"
                " tensor; pass padding=True, or truncation=True with padding='max_length'"
            )
        return self.write_array(column, (self.count, self.longest))

    cdef object flat_array_of(self, Column column):
        cdef size_t row, total = 0
        for row in range(self.count):
            total += self.length(row)
        return self.write_array(column, (total,))

    cdef list lists_of(self, Column column, size_t first, size_t end):
        cdef int64_t* values = <int64_t*>reallocate(NULL, self.longest, 2 * sizeof(int64_t))
        cdef list rows = []
        cdef size_t row
        try:
            for row in range(first, end):
                self.write_row(column, row, values)
                if column == OFFSETS:
                    rows.append(span_list(values, self.length(row)))
                else:
                    rows.append(int_list(values, self.length(row), column >= SEQUENCE_IDS))
        finally:
            free(values)
        return rows

    @property
    def is_ragged(self):
        return self.shortest != self.longest

    def array(self, key):
        """Return a column as an int64 array of rows, which must be equally long."""
        return self.array_of(self.column_of(key))

    def flat(self, key):
        """Return a column as an int64 array in which each row follows the last."""
        return self.flat_array_of(self.column_of(key))

    def lists(self, key):
        """Return a column as a list for each row."""
        return self.lists_of(self.column_of(key), 0, self.count)

    def row(self, key, size_t row):
        """Return one row of a column, as a list."""
        if row >= self.count:
            raise IndexError(f"there is no row {row} among {self.count}")
        return self.lists_of(self.column_of(key), row, row + 1)[0]

    def lengths(self):
        """Return the length of each row, with its padding."""
        return [self.length(row) for row in range(self.count)]

    def samples(self):
        """Return the sample that each row comes from."""
        return [self.excerpts[row].sample for row in range(self.count)]

    def overflow_of(self, size_t row):
        """Return the rows that hold what was cut off from a sample's first row."""
        cdef size_t end = row + 1
        cdef const Excerpt* excerpts = self.excerpts
        if row < self.count and (row == 0 or excerpts[row - 1].sample != excerpts[row].sample):
            while end < self.count and excerpts[end].sample == excerpts[row].sample:
                end += 1
        return range(row + 1, end)

    def __reduce__(self):
        spellings = {id: self.spell(id) for id in numpy.unique(self.flat("input_ids")).tolist()}
        excerpts = (<char*>self.excerpts)[:self.count * sizeof(Excerpt)]
        return restore, (
            bytes(memoryview(self.tokens)),
            self.aligned,
            self.sequence_count,
            spellings,
            self.template,
            excerpts,
            self.pad,
        )


cdef inline int64_t filler_of(Column column, const Pad* pad) noexcept nogil:
    """Return what a column has for padding, and mostly for the template's tokens too."""
    if column == IDS:
        return pad.id
    if column == TYPE_IDS:
        return pad.type_id
    if column == SEQUENCE_IDS or column == WORD_IDS:
        return -1
    return column == SPECIAL_TOKENS_MASK


cdef inline int64_t value_of(const Item* fixed, Column column, int64_t filler) noexcept nogil:
    if column == IDS:
        return fixed.id
    return fixed.type_id if column == TYPE_IDS else filler


cdef inline void write_records(
    Column column, const Record* records, size_t count, int64_t* out
) noexcept nogil:
    cdef size_t i
    if column == OFFSETS:
        for i in range(count):
            out[2 * i], out[2 * i + 1] = records[i].start, records[i].end
    else:
        for i in range(count):
            out[i] = records[i].id if column == IDS else records[i].word


def restore(
    bytes tokens not None,
    bint aligned,
    size_t sequence_count,
    dict spellings not None,
    bytes template not None,
    bytes excerpts not None,
    Pad pad,
):
    """Rebuild a pickled Layout."""
    cdef Layout layout = Layout()
    cdef size_t row, side, numbers = len(tokens) // sizeof(uint32_t)
    cdef size_t token_count = numbers // RECORD if aligned else numbers
    cdef Run run
    layout.tokens = Rows.of(tokens, numpy.array([0, numbers], INT64).tobytes())
    layout.aligned, layout.sequence_count, layout.spell = aligned, sequence_count, spellings.get
    layout.pad = pad
    layout.set_template(template)
    layout.reserve(len(excerpts) // sizeof(Excerpt) + 1)
    layout.count = len(excerpts) // sizeof(Excerpt)
    memcpy(layout.excerpts, <const char*>excerpts, layout.count * sizeof(Excerpt))
    for row in range(layout.count):
        for side in range(2):
            run = layout.excerpts[row].runs[side]
            if run.start > token_count or run.count > token_count - run.start:
                raise ValueError(f"row {row} of the pickled encodings is damaged")
    layout.measure()
    return layout

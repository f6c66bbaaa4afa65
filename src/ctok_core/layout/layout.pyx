"""The rows of a call, kept as runs of tokens and written out one column at a time when asked."""

cimport cython
from cpython.buffer cimport PyBUF_WRITABLE, PyBuffer_Release, PyObject_GetBuffer
from libc.stdlib cimport free
from libc.string cimport memcpy

from ctok_core.engine.workspace cimport RECORD, Record
from ctok_core.ints cimport int_list
from ctok_core.layout.spans cimport span_list
from ctok_core.memory cimport reallocate

import numpy

from ctok_core.layout.spellings import Spellings, spellings_of


cdef enum:
    ITEMS_WITH_GIL = 1 << 16
    STEP = 256

cdef int64_t[3 * STEP] STEPS  # ones, zeros and ones again
repeat(1, STEP, repeat(0, STEP, repeat(1, STEP, STEPS)))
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
        """Write one row of a column, and return its end.

        Filling the whole row first is cheaper than filling the gaps, whose lengths the processor
        cannot predict.
        """
        cdef size_t i, length = self.unpadded_length(row), size = 2 if column == OFFSETS else 1
        cdef size_t padding = max(length, self.width) - length
        cdef int64_t filler = filler_of(column, &self.pad)
        cdef int64_t* end = out + (length + padding) * size
        cdef const Item* item
        cdef Run run
        if column == ATTENTION_MASK:
            write_mask(length, padding, self.pad.left, out)
            return end
        repeat(filler, end - out, out)
        if self.pad.left:
            out += padding * size
        for i in range(self.item_count):
            item = self.items + i
            run = Run(0, 1) if item.source >= FIXED else self.excerpts[row].runs[item.source]
            if column == TYPE_IDS:
                if item.type_id != filler:
                    repeat(item.type_id, run.count, out)
            elif item.source >= FIXED:
                if column == IDS:
                    out[0] = item.id
            elif column == SPECIAL_TOKENS_MASK:
                repeat(0, run.count, out)
            elif column == SEQUENCE_IDS:
                repeat(item.source, run.count, out)
            elif self.aligned:
                write_records(column, <const Record*>self.tokens.items + run.start, run.count, out)
            else:
                widen(self.tokens.items + run.start, run.count, out)
            out += run.count * size
        return end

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
        spellings = self.spell
        if not isinstance(spellings, Spellings):  # then it is the `token` of a Vocabulary
            spellings = spellings_of(spellings.__self__, self.flat("input_ids").tobytes())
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


cdef inline void widen(const uint32_t* ids, size_t count, int64_t* out) noexcept nogil:
    cdef size_t i
    for i in range(count):
        out[i] = ids[i]


cdef void write_mask(size_t length, size_t padding, bint left, int64_t* out) noexcept nogil:
    cdef size_t first = padding if left else length
    if max(length, padding) <= STEP:
        # One copy, whose size is the same for every row.
        memcpy(out, STEPS + STEP * (1 + left) - first, (length + padding) * sizeof(int64_t))
    else:
        repeat(left, length + padding - first, repeat(not left, first, out))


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
    spellings not None,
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
    layout.aligned, layout.sequence_count, layout.spell = aligned, sequence_count, spellings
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

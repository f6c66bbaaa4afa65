"""Turns the spans that the engine finds into the offsets that each format's library reports."""

cimport cython
from cpython.unicode cimport Py_UNICODE_ISSPACE
from libc.stdint cimport uint8_t, uint32_t

from ctok_core.engine.workspace cimport RECORD
from ctok_core.primitives cimport load32
from ctok_core.text cimport unit_at
from ctok_core.utf8 cimport read_char


cdef enum:
    SPELLED_SPACE = 0x120  # Ġ
    SPELLED_SPACE_BYTES = 0xA0C4


cdef struct Spaces:
    # Around one token. If it is nothing else, both are its length.
    uint32_t leading, trailing
    bint has_more


cdef inline bint is_space(uint32_t code) noexcept:
    return code == SPELLED_SPACE or (Py_UNICODE_ISSPACE(code) and not 0x1C <= code <= 0x1F)


cdef inline bint is_visible(uint8_t byte) noexcept:
    return 0x20 < byte < 0x7F


cdef inline void add_character(Spaces* spaces, uint32_t code) noexcept:
    if is_space(code):
        spaces.leading += not spaces.has_more
        spaces.trailing += 1
    else:
        spaces.trailing, spaces.has_more = 0, True


@cython.final
cdef class OffsetRules:
    """`contiguous` is for sentencepiece. `stripping_ids` are added tokens with lstrip or rstrip."""

    def __cinit__(self, Vocabulary vocabulary not None, stripping_ids, bint contiguous):
        strips = bytearray(vocabulary.size)
        for id in stripping_ids:
            strips[id] = True
        self.vocabulary, self.strips, self.contiguous = vocabulary, bytes(strips), contiguous

    cdef void close_gaps(self, Rows rows) noexcept:
        """Make each token end where the next one starts."""
        cdef Record* records = <Record*>rows.items
        cdef size_t row, i
        for row in range(rows.count):
            for i in range(rows.starts[row] // RECORD + 1, rows.starts[row + 1] // RECORD):
                records[i - 1].end = records[i].start

    cdef void trim(self, Record* record, const Text* text, bint spares_space, bint mends) noexcept:
        """Move a token's offsets past its spaces. With `spares_space`, one before it stays."""
        cdef Spaces spaces = Spaces(0, 0, False)
        cdef const uint8_t* spelling = self.vocabulary.text_of(record.id)
        cdef const uint8_t* end = spelling + self.vocabulary.size_of(record.id)
        cdef uint32_t at, code = 0
        if (<const char*>self.strips)[record.id]:
            for at in range(record.start, min(<size_t>record.end, text.length)):
                add_character(&spaces, unit_at(text, at))
        else:
            # The usual token is printable ASCII at both ends, apart from a first Ġ.
            at = 2 * (load32(spelling) & 0xFFFF == SPELLED_SPACE_BYTES)
            if spelling + at < end and is_visible(spelling[at]) and is_visible((end - 1)[0]):
                spaces, spelling = Spaces(at // 2, 0, True), end
            while spelling < end:
                spelling += read_char(spelling, &code)
                add_character(&spaces, code)
        if spaces.leading == 1 and spares_space:
            spaces.leading = 0
        elif spaces.leading == 1 and mends and spaces.has_more and record.start < text.length:
            # A space that the pipeline put before a word takes up none of the text.
            spaces.leading = is_space(unit_at(text, record.start))
        record.start = min(record.start + spaces.leading, record.end)
        if spaces.trailing <= record.end:
            record.end = max(record.end - spaces.trailing, record.start)

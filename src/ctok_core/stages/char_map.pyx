"""Replaces single characters by a table."""

cimport cython
from libc.stdint cimport uint16_t
from libc.stdlib cimport free

from ctok_core.memory cimport PADDING, allocate, arena_take
from ctok_core.pieces cimport Pieces
from ctok_core.stages.stage cimport (
    finish_writing,
    start_writing,
    write_copy,
    write_new,
    writer_grow,
)
from ctok_core.utf8 cimport char_size, read_char

JAMO = JAMO_ENTRY
FIRST_TEXT = JAMO_ENTRY + 1
ENTRY = ENTRY_MASK
JOINS = JOINS_FLAG
PADDED = PADDED_FLAG


cdef inline size_t spell_padded(
    CharMap char_map, uint32_t code, uint32_t value, uint8_t* out
) noexcept nogil:
    cdef size_t padded = value & PADDED_FLAG != 0
    out[0] = b" "
    cdef size_t size = padded + char_map.spell(code, value & ENTRY_MASK, out + padded)
    out[size] = b" "
    return size + padded


@cython.final
cdef class CharMap(Rewriter):
    """Gives each character the entry that `table` names.

    Entry 0 keeps it, JAMO decomposes a Hangul syllable, and those from FIRST_TEXT on are the
    consecutive parts of `text`, whose lengths `lengths` holds as uint32. The flag PADDED puts
    spaces around the result. A piece with a character flagged JOINS, whose result depends on its
    neighbours, goes through `prepare` first.
    """

    def __cinit__(
        self, CharTable table not None, str text not None, bytes lengths not None, Stage prepare
    ):
        cdef bytes encoded = text.encode()
        cdef const uint32_t* length = <const uint32_t*><const char*>lengths
        cdef size_t count = JAMO_ENTRY + 1 + len(lengths) // 4, size = len(encoded), i, end = 0
        cdef const uint16_t* values = <const uint16_t*><const char*>table.values
        for i in range(len(table.values) // 2):
            if values[i] & ENTRY_MASK >= count:
                raise ValueError("a character map names an entry that it lacks")
        self.table, self.prepare = table, prepare
        self.texts = <uint8_t*>allocate(size + PADDING, 1)
        self.ends = <uint32_t*>allocate(count, sizeof(uint32_t))
        memcpy(self.texts, <const char*>encoded, size)
        self.longest = 9  # three jamo
        for i in range(JAMO_ENTRY + 1, count):
            for _ in range(length[i - JAMO_ENTRY - 1]):
                if end == size:
                    raise ValueError("a character map's entries are longer than its text")
                end += char_size(self.texts[end])
            self.ends[i] = end
            self.longest = max(self.longest, end - self.ends[i - 1])
        self.longest += 2  # the padding
        cdef uint32_t value
        for i in range(256):
            value = table.get(i) if i < 0x80 else JOINS_FLAG
            if value == SAME_ENTRY:
                self.ascii[i] = i
            elif value <= ENTRY_MASK and self.ends[value] - self.ends[value - 1] == 1:
                self.ascii[i] = self.texts[self.ends[value - 1]]
            else:
                self.ascii[i] = 0x80

    def __dealloc__(self):
        free(self.texts)
        free(self.ends)

    cdef int rewrite(self, Piece* piece, Context* context) except -1 nogil:
        cdef uint32_t at = self.first_change(piece)
        cdef Pieces alone = Pieces(piece, 1, 1)
        cdef Writer writer
        if at == piece.size:
            return 0
        if self.write(&writer, piece, at, context) & JOINS_FLAG and self.prepare is not None:
            self.prepare.apply(&alone, context)
            self.write(&writer, piece, 0, context)
        finish_writing(&writer)
        return 0

    cdef int write(
        self, Writer* writer, Piece* piece, uint32_t at, Context* context
    ) except -1 nogil:
        """Keep the text before `at` and rewrite the rest. Return the values met, or-ed."""
        cdef uint32_t tracked = piece.size if piece.spans else max(at, piece.origin)
        writer[0] = start_writing(piece, context)
        write_copy(writer, 0, at)
        cdef int met = self.write_tracked(writer, at, tracked) if at < tracked else 0
        return met | self.write_untracked(writer, tracked)

    cdef uint32_t first_change(self, const Piece* piece) noexcept nogil:
        cdef const uint8_t* text = piece.text
        cdef uint32_t at = 0, width, code
        while at < piece.size:
            width = read_char(text + at, &code)
            if self.table.get(code):
                break
            at += width
        return at

    cdef int write_tracked(self, Writer* writer, uint32_t at, uint32_t end) except -1 nogil:
        """Rewrite a stretch whose spans or origin are needed."""
        cdef uint8_t* spelled = <uint8_t*>arena_take(writer.arena, self.longest)
        cdef uint32_t copied = at, width, code, value, met = 0
        while at < end:
            width = read_char(writer.piece.text + at, &code)
            value = self.table.get(code)
            if value:
                met |= value
                if copied < at:
                    write_copy(writer, copied, at)
                write_new(writer, spelled, spell_padded(self, code, value, spelled), at)
                copied = at + width
            at += width
        write_copy(writer, copied, at)
        return met

    cdef int write_untracked(self, Writer* writer, uint32_t at) except -1 nogil:
        """Rewrite the rest. There is always room for it as it is, so only entries check."""
        cdef const uint8_t* text = writer.piece.text + at
        cdef const uint8_t* end = writer.piece.text + writer.piece.size
        cdef uint32_t width, code, value, met = 0
        if writer.size + (end - text) >= writer.capacity:
            writer_grow(writer, end - text)
        cdef uint8_t* out = writer.text + writer.size
        cdef uint8_t byte
        while text < end:
            byte = self.ascii[text[0]]
            if byte < 0x80:
                out[0] = byte
                out += 1
                text += 1
                continue
            width = read_char(text, &code)
            value = self.table.get(code)
            if value:
                met |= value
                writer.size = out - writer.text
                if writer.size + (end - text) + self.longest >= writer.capacity:
                    writer_grow(writer, (end - text) + self.longest)
                    out = writer.text + writer.size
                out += spell_padded(self, code, value, out)
            else:
                memcpy(out, text, 4)
                out += width
            text += width
        writer.size = out - writer.text
        return met

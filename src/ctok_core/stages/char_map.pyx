"""Replaces single characters, whatever stands beside them."""

cimport cython
from libc.stdint cimport uint32_t

from ctok_core.char_table cimport CharTable
from ctok_core.pieces cimport Context, Piece
from ctok_core.stages.stage cimport (
    Rewriter,
    Writer,
    finish_writing,
    start_writing,
    write_copy,
    write_new,
)
from ctok_core.utf8 cimport read_char


@cython.final
cdef class CharMap(Rewriter):
    """A character with the value n in `table` becomes `texts[n - 1]`; one with 0 stays."""

    cdef CharTable table
    cdef bytes joined, bounds
    cdef const unsigned char* texts
    cdef const uint32_t* starts

    def __cinit__(self, CharTable table not None, list texts not None):
        encoded = [text.encode() for text in texts]
        self.table, self.joined = table, b"".join(encoded)
        bounds, size = [bytes(4)], 0
        for text in encoded:
            size += len(text)
            bounds.append(size.to_bytes(4, "little"))
        self.bounds = b"".join(bounds)
        self.texts, self.starts = self.joined, <const uint32_t*><const char*>self.bounds

    cdef int rewrite(self, Piece* piece, Context* context) except -1 nogil:
        cdef Writer writer = start_writing(piece, context)
        cdef uint32_t at = 0, copied = 0, width, code, entry, start
        while at < piece.size:
            width = read_char(piece.text + at, &code)
            entry = self.table.get(code)
            if entry:
                start = self.starts[entry - 1]
                write_copy(&writer, copied, at)
                write_new(&writer, self.texts + start, self.starts[entry] - start, at)
                copied = at + width
            at += width
        if copied:
            write_copy(&writer, copied, at)
            finish_writing(&writer)
        return 0

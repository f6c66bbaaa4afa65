"""The rewriters that need no table of replacements: prefixes, trimming and the byte alphabet."""

cimport cython
from libc.stdint cimport uint8_t, uint32_t
from libc.string cimport memcmp, memcpy

from ctok_core.char_table cimport CharTable
from ctok_core.pieces cimport Context, Piece, narrow
from ctok_core.stages.stage cimport (
    Rewriter,
    Writer,
    finish_writing,
    start_writing,
    write_copy,
    write_new,
)
from ctok_core.utf8 cimport previous_char, read_char


@cython.final
cdef class Prefix(Rewriter):
    """Puts `text` before each piece that neither continues another nor starts with `unless`."""

    cdef bytes text, unless
    cdef const uint8_t* text_bytes
    cdef const uint8_t* unless_bytes
    cdef size_t text_size, unless_size
    cdef bint only_at_origin

    def __cinit__(self, str text not None, str unless not None, bint only_at_origin):
        self.text, self.unless = text.encode(), unless.encode()
        self.text_bytes, self.text_size = self.text, len(self.text)
        self.unless_bytes, self.unless_size = self.unless, len(self.unless)
        self.only_at_origin = only_at_origin

    cdef int rewrite(self, Piece* piece, Context* context) except -1 nogil:
        if piece.continues or (self.only_at_origin and not piece.origin):
            return 0
        if 0 < self.unless_size <= piece.size:
            if memcmp(piece.text, self.unless_bytes, self.unless_size) == 0:
                return 0
        cdef Writer writer = start_writing(piece, context)
        write_new(&writer, self.text_bytes, self.text_size, 0)
        write_copy(&writer, 0, piece.size)
        finish_writing(&writer)
        return 0


@cython.final
cdef class Trim(Rewriter):
    """Drops the characters that `table` flags from the chosen ends of each piece."""

    cdef CharTable table
    cdef bint left, right

    def __cinit__(self, CharTable table not None, bint left, bint right):
        self.table, self.left, self.right = table, left, right

    cdef int rewrite(self, Piece* piece, Context* context) except -1 nogil:
        cdef uint32_t start = 0, end = piece.size, width, code
        while self.left and not piece.continues and start < end:
            width = read_char(piece.text + start, &code)
            if not self.table.get(code):
                break
            start += width
        while self.right and start < end:
            width = read_char(piece.text + previous_char(piece.text, end), &code)
            if not self.table.get(code):
                break
            end -= width
        narrow(piece, start, end)
        return 0


@cython.final
cdef class ByteSpelling(Rewriter):
    """Turns each byte into the character of `alphabet` at that index."""

    cdef uint8_t letters[256][2]
    cdef uint8_t sizes[256]

    def __cinit__(self, str alphabet not None):
        if len(alphabet) != 256 or ord(max(alphabet)) >= 0x800:
            raise ValueError("a byte alphabet has 256 characters, all below U+0800")
        for byte, letter in enumerate(alphabet):
            spelled = letter.encode()
            self.sizes[byte] = len(spelled)
            memcpy(self.letters[byte], <const char*>spelled, len(spelled))

    cdef int rewrite(self, Piece* piece, Context* context) except -1 nogil:
        cdef Writer writer = start_writing(piece, context)
        cdef uint32_t at
        cdef uint8_t byte
        for at in range(piece.size):
            byte = piece.text[at]
            write_new(&writer, self.letters[byte], self.sizes[byte], at)
        finish_writing(&writer)
        return 0

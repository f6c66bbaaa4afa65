cimport cython
from libc.stdint cimport uint8_t, uint32_t
from libc.string cimport memcpy

from ctok_core.char_table cimport CharTable
from ctok_core.pieces cimport Context, Piece
from ctok_core.stages.stage cimport Rewriter, Stage, Writer
from ctok_core.utf8 cimport write_char


cdef enum:
    # A value in a map's table is an entry and two flags.
    ENTRY_MASK = 0x3FFF
    JOINS_FLAG = 0x4000
    PADDED_FLAG = 0x8000
    # The entries before those of the map's texts.
    SAME_ENTRY = 0
    JAMO_ENTRY = 1


cdef enum:
    # Hangul syllables are numbered by their leading consonant, vowel and optional tail.
    FIRST_SYLLABLE = 0xAC00
    FIRST_LEAD = 0x1100
    FIRST_VOWEL = 0x1161
    NO_TAIL = 0x11A7
    LEADS = 19
    VOWELS = 21
    TAILS = 28


@cython.final
cdef class CharMap(Rewriter):
    cdef CharTable table
    cdef Stage prepare
    cdef uint8_t* texts
    cdef uint32_t* ends  # of each entry in `texts`
    cdef size_t longest  # that one character can become
    cdef uint8_t ascii[256]  # the one ASCII byte that a byte becomes, or 0x80

    cdef int write(
        self, Writer* writer, Piece* piece, uint32_t at, Context* context
    ) except -1 nogil
    cdef int write_tracked(self, Writer* writer, uint32_t at, uint32_t end) except -1 nogil
    cdef int write_untracked(self, Writer* writer, uint32_t at) except -1 nogil
    cdef uint32_t first_change(self, const Piece* piece) noexcept nogil

    cdef inline size_t spell(self, uint32_t code, uint32_t entry, uint8_t* out) noexcept nogil:
        """Write what an entry makes of a character, scribbling past it, and return its size."""
        cdef uint32_t start, size, syllable = code - FIRST_SYLLABLE
        if entry > JAMO_ENTRY:
            start = self.ends[entry - 1]
            size = self.ends[entry] - start
            memcpy(out, self.texts + start, 16)
            if size > 16:
                memcpy(out, self.texts + start, size)
            return size
        if entry == SAME_ENTRY or syllable >= LEADS * VOWELS * TAILS:
            return write_char(out, code)
        write_char(out, FIRST_LEAD + syllable // (VOWELS * TAILS))
        write_char(out + 3, FIRST_VOWEL + syllable // TAILS % VOWELS)
        write_char(out + 6, NO_TAIL + syllable % TAILS)
        return 9 if syllable % TAILS else 6

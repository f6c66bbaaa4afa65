"""Every way to cut a corpus into pieces.

The pieces that start at a position are all prefixes of the longest one. So the lattice stores one
number for each position, and each piece links to its longest prefix. Pieces are numbered from 1;
an array with an item for each piece has an unused one in front.
"""

cimport cython
from cpython.exc cimport PyErr_CheckSignals
from libc.stdint cimport UINT32_MAX, uint8_t
from libc.stdlib cimport free

from ctok_core.memory cimport allocate, reallocate
from ctok_core.training.words cimport Word, WordCounts
from ctok_core.utf8 cimport read_char, write_char


cdef enum:
    CODE_POINTS = 0x110000


@cython.final
cdef class Lattice:
    """Starts with the alphabet as its only pieces. Any other character cuts its word."""

    def __cinit__(self, WordCounts words not None, str alphabet not None):
        cdef uint32_t* piece_of = <uint32_t*>allocate(CODE_POINTS, sizeof(uint32_t))
        cdef Word* ordered = NULL
        cdef Word word
        cdef uint32_t piece, at, code = 0
        cdef size_t start
        self.alphabet, self.longest_length = alphabet, 1
        try:
            room = words.total_size + words.total_size // LONGEST_STRETCH + words.count
            if room >= UINT32_MAX:
                raise ValueError("the distinct words take over 4 GB; train on a sample")
            self.resize(len(alphabet) + 1)
            self.links[NO_PIECE], self.examples[NO_PIECE] = Link(0, NO_PIECE), 0
            for piece in range(1, self.link_count):
                piece_of[<Py_UCS4>alphabet[piece - 1]] = piece
                self.links[piece], self.examples[piece] = Link(1, NO_PIECE), 0
            self.longest = <uint32_t*>reallocate(NULL, room, sizeof(uint32_t))
            # Neighbours in byte order share pieces, which are then in the cache.
            ordered = words.sorted_words()
            for word in ordered[:words.count]:
                PyErr_CheckSignals()
                at, start = 0, self.size
                while at < word.size:
                    at += read_char(word.text + at, &code)
                    if piece_of[code] != NO_PIECE:
                        self.longest[self.size] = piece_of[code]
                        self.size += 1
                    if piece_of[code] == NO_PIECE or self.size - start == LONGEST_STRETCH:
                        self.end_stretch(start, word.count)
                        start = self.size
                self.end_stretch(start, word.count)
        finally:
            free(piece_of)
            free(ordered)

    def __dealloc__(self):
        free(self.longest)
        free(self.stretches)
        free(self.links)
        free(self.examples)

    cdef int end_stretch(self, size_t start, double count) except -1 nogil:
        if start == self.size:
            return 0
        if self.stretch_count == self.stretch_capacity:
            self.stretches = <Stretch*>reallocate(
                self.stretches, 2 * self.stretch_count + 64, sizeof(Stretch)
            )
            self.stretch_capacity = 2 * self.stretch_count + 64
        self.stretches[self.stretch_count] = Stretch(start, self.size - start, count)
        self.stretch_count += 1
        self.character_total += count * (self.size - start)
        self.longest[self.size] = NO_PIECE
        self.size += 1
        return 0

    cdef int resize(self, size_t link_count) except -1:
        self.links = <Link*>reallocate(self.links, link_count, sizeof(Link))
        self.examples = <uint32_t*>reallocate(self.examples, link_count, sizeof(uint32_t))
        self.link_count = link_count
        return 0

    def keep(self, bytes wanted not None):
        """Drop the longer pieces whose byte is zero, and number the others afresh."""
        if len(wanted) != self.link_count:
            raise ValueError(f"expected {self.link_count} bytes, got {len(wanted)}")
        cdef const uint8_t* is_wanted = wanted
        cdef uint32_t* successor = <uint32_t*>allocate(self.link_count, sizeof(uint32_t))
        cdef size_t piece, position, kept = 1
        cdef Link link
        for piece in range(1, self.link_count):
            link = self.links[piece]
            link.shorter = successor[link.shorter]
            successor[piece] = link.shorter
            if is_wanted[piece] or link.length == 1:
                self.links[kept], self.examples[kept] = link, self.examples[piece]
                successor[piece] = kept
                kept += 1
        for position in range(self.size):
            self.longest[position] = successor[self.longest[position]]
        self.link_count = kept
        free(successor)

    def pieces(self):
        """Return the text of pieces 1 and up."""
        cdef list texts = list(self.alphabet)
        cdef uint32_t* initial = <uint32_t*>allocate(self.link_count, sizeof(uint32_t))
        cdef uint8_t[4 * LONGEST_PIECE] text
        cdef uint32_t piece, start, position, size, shorter
        try:
            for piece in range(1, self.link_count):
                shorter = self.links[piece].shorter
                initial[piece] = initial[shorter] if shorter else <Py_UCS4>self.alphabet[piece - 1]
            for piece in range(len(self.alphabet) + 1, self.link_count):
                size = 0
                start = self.examples[piece]
                for position in range(start, start + self.links[piece].length):
                    size += write_char(text + size, initial[self.longest[position]])
                texts.append(text[:size].decode())
        finally:
            free(initial)
        return texts

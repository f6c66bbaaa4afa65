"""Finds the places where raw text can be cut, so that the chunks between are encoded apart.

Characters fall into at most 16 classes, and a table says between which two classes a cut is
safe: always, or if a character of certain classes follows or precedes them. Python derives both
from the pipeline.
"""

import os

cimport cython
from libc.stdint cimport uint64_t
from libc.string cimport memcpy

from ctok_core.memory cimport arena_take
from ctok_core.primitives cimport Kernels, list_kernels, load64
from ctok_core.stages.starts cimport add_start, next_start
from ctok_core.text cimport UTF8, unit_at
from ctok_core.utf8 cimport read_char
from ctok_core.vocabulary cimport NO_TOKEN, Vocabulary


cdef enum:
    NOT_FIRST = 0x80  # marks the class of a character's last byte

cdef Kernels[3] available
cdef int available_count = list_kernels(available)
cdef Kernels* kernels = &available[available_count - 1]

cdef uint32_t[256][8] set_bits
cdef uint8_t[256] bit_counts
cdef unsigned byte, bit
for byte in range(256):
    for bit in range(8):
        if byte >> bit & 1:
            set_bits[byte][bit_counts[byte]] = bit
            bit_counts[byte] += 1


def instruction_sets():
    """Return the names of the vector code that this CPU can run, fastest last."""
    return [available[i].name.decode() for i in range(available_count)]


def instruction_set():
    return kernels.name.decode()


def use_instruction_set(str name):
    global kernels
    names = instruction_sets()
    if name not in names:
        raise ValueError(f"CTOK_SIMD is {name!r}, but this CPU runs only {', '.join(names)}")
    kernels = &available[<int>names.index(name)]


use_instruction_set(os.environ.get("CTOK_SIMD") or instruction_set())


cdef size_t list_bits(const uint8_t* bits, size_t count, uint32_t* positions) noexcept nogil:
    """Write the positions of the set bits among `count` bytes of bits, and return how many."""
    cdef uint32_t[8] found
    cdef uint32_t[4] base = [0, 0, 0, 0]  # as a vector
    cdef uint32_t* end = positions
    cdef size_t i, byte
    cdef int k
    for i in range(count):
        byte = bits[i]
        for k in range(8):
            found[k] = set_bits[byte][k] + base[k % 4]
        for k in range(4):
            base[k] += 8
        memcpy(end, found, sizeof(found))
        end += bit_counts[byte]
    return end - positions


cdef inline bint all_ascii(const uint8_t* text, size_t size) noexcept nogil:
    cdef uint64_t seen = 0
    cdef size_t i
    for i in range(size // 8):
        seen |= load64(text + 8 * i)
    return not seen & 0x8080808080808080ULL


cdef inline bint has_pair(const void* pairs, int before, int after) noexcept nogil:
    return (<const uint8_t*>pairs)[after // 8 * 16 + before] >> after % 8 & 1


cdef inline void drop_cut(
    const void* pairs, const uint8_t* classes, size_t at, uint8_t* bits
) noexcept nogil:
    """Drop the cut before a byte if it is one of these pairs."""
    bits[at // 8] &= ~(has_pair(pairs, (classes + at - 1)[0] & 15, classes[at] & 15) << at % 8)


@cython.final
cdef class Cutter:
    """`pairs` has the layout of ctok_pairs. Class 0 is that of the planes above the first.

    Added tokens rule out every cut that their spellings could span. `without_tokens` has those
    cuts too, and takes over for ASCII text that holds none of `tokens`.
    """

    def __cinit__(
        self,
        CharTable classes not None,
        bytes pairs not None,
        Cutter without_tokens=None,
        Vocabulary tokens not None=Vocabulary(),
    ):
        cdef uint32_t code, token
        if len(pairs) != sizeof(PairTable):
            raise ValueError(f"a table of pairs has {sizeof(PairTable)} bytes")
        memcpy(&self.pairs, <const char*>pairs, sizeof(PairTable))
        self.classes = classes
        for code in range(0x10000):
            if classes.basic[code] > 15:
                raise ValueError("the scanner has only 16 classes")
        for code in range(128):
            self.ascii_classes[code] = classes.get(code)
        self.without_tokens, self.tokens = without_tokens, Trie(tokens)
        for token in range(tokens.size):
            if tokens.size_of(token) and tokens.text_of(token)[0] < 0x80:
                add_start(&self.token_starts, tokens.text_of(token), 1)

    cdef bint may_hold_token(self, const uint8_t* text, size_t size) noexcept nogil:
        """Say whether a token starts in this ASCII text, even one that ends after it."""
        cdef size_t at = next_start(&self.token_starts, text, 0, size)
        while at + self.tokens.longest_key < size:
            if self.tokens.longest(text + at, size - at, NULL).token != NO_TOKEN:
                return True
            at = next_start(&self.token_starts, text, at + 1, size)
        return at < size

    cdef uint8_t* mark_cuts(
        self, const uint8_t* text, const uint32_t* ends, size_t rows, bint is_ascii, Arena* arena
    ) except NULL nogil:
        """Return a bit for each byte that a cut precedes. Those past the text mean nothing.

        The text is some rows with these `ends`, padded with ASCII up to a multiple of 32 bytes.
        """
        cdef size_t size = ends[rows - 1], row, start = 0
        if is_ascii and self.without_tokens is not None and not self.may_hold_token(text, size):
            return self.without_tokens.mark_cuts(text, ends, rows, is_ascii, arena)
        size = (size + 31) & ~<size_t>31
        cdef uint8_t* classes = <uint8_t*>arena_take(arena, size + 32) + 32
        cdef uint8_t* bits = <uint8_t*>arena_take(arena, size // 8)
        cdef uint32_t* leads
        (classes - 2)[0] = (classes - 1)[0] = classes[size] = 0
        kernels.look_up(self.ascii_classes, text, size, classes)
        if not is_ascii and not all_ascii(text, size):
            leads = <uint32_t*>arena_take(arena, size // 2 * sizeof(uint32_t))
            kernels.at_least(0xC0, text, size, bits)
            self.classify_non_ascii(text, leads, list_bits(bits, size // 8, leads), classes)
        kernels.pair_bits(&self.pairs, classes, size, bits)
        for row in range(rows):
            if ends[row] > start:
                # No cut may rely on a character of another row.
                drop_cut(self.pairs.if_followed, classes, ends[row] - 1, bits)
                if 0 < start < ends[row] - 1:
                    drop_cut(self.pairs.if_preceded, classes, start + 1, bits)
                bits[start // 8] |= 1 << start % 8
            start = ends[row]
        return bits

    cdef void classify_non_ascii(
        self, const uint8_t* text, const uint32_t* leads, size_t count, uint8_t* classes
    ) noexcept nogil:
        """Give the first and last byte of each character its class."""
        cdef const unsigned short* class_of = self.classes.basic
        cdef uint32_t code = 0
        cdef size_t i, at, size
        cdef uint8_t found
        for i in range(count):
            at = leads[i]
            size = read_char(text + at, &code)
            found = class_of[code] if size < 4 else 0
            classes[at] = found
            classes[at + size - 1] = found | NOT_FIRST

    cdef size_t cut_from(self, const Text* text, size_t at) noexcept nogil:
        """Return the first position after `at` where a cut is always safe, or the text's end."""
        cdef const uint8_t* raw = <const uint8_t*>text.data
        cdef int before = -1, after
        cdef uint32_t code = 0, width
        while at < text.length:
            code, width = unit_at(text, at), 1
            if text.form == UTF8 and code >= 0x80:
                # Trust only the characters that lie whole inside the text, valid or not.
                if code < 0xC0 or at + 4 > text.length:
                    code = 0xD800
                else:
                    width = read_char(raw + at, &code)
            after = -1 if code >> 11 == 0xD800 >> 11 else self.classes.get(code) & 15
            if before >= 0 and after >= 0 and has_pair(self.pairs.always, before, after):
                return at
            before = after
            at += width
        return text.length

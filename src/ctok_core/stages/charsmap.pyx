"""SentencePiece's table of replacements, checked once and then read in place.

The data is the size of a double-array trie, its uint32 units, and texts that end in NUL. Equal
branches of the trie are shared. A node is a place; its child for a byte lies at `place ^ byte`.
"""

cimport cython
from cpython.bytes cimport PyBytes_FromStringAndSize
from libc.stdint cimport uint16_t
from libc.stdlib cimport free

from ctok_core.memory cimport allocate
from ctok_core.primitives cimport load32
from ctok_core.utf8 cimport char_size, count_chars, is_continuation, write_char


cdef enum:
    LONGEST_KEY = 255  # in characters
    MOST_EDGES = 1 << 24

IS_KEY = IS_KEY_ROLE
STARTS_KEY = STARTS_KEY_ROLE
CONTINUES_KEY = CONTINUES_KEY_ROLE


cdef int refuse(str damage) except -1:
    raise ValueError(f"the normalizer's precompiled_charsmap is damaged: {damage}")


cdef struct Links:
    # What a survey notes about a place in the trie.
    uint8_t first_child  # the byte that leads to it, or 0
    uint8_t next_sibling
    uint16_t height  # the most characters below it plus one, once it has been visited


@cython.final
@cython.internal
cdef class Survey:
    """Visits every key that text can match, to check it and to note its characters' roles."""

    cdef Charsmap charsmap
    cdef Links* links
    cdef size_t edges

    def __cinit__(self, Charsmap charsmap not None):
        cdef uint32_t place, byte
        self.charsmap = charsmap
        self.links = <Links*>allocate(charsmap.unit_count + 256, sizeof(Links))
        for place in range(charsmap.unit_count):
            byte = label(charsmap.units[place])
            if 0 < byte < 256:
                self.links[place].next_sibling = self.links[place ^ byte].first_child
                self.links[place ^ byte].first_child = byte

    def __dealloc__(self):
        free(self.links)

    cdef int visit(self, uint32_t node, uint32_t depth) except -1:
        """Return the most characters that follow a node between characters."""
        cdef uint8_t spelled[4]
        if node >= self.charsmap.unit_count + 256:
            return 0
        if not self.links[node].height and depth <= LONGEST_KEY:
            self.links[node].height = 1 + self.visit_bytes(node, depth, spelled, 0)
        if depth + self.links[node].height > LONGEST_KEY + 1 or depth > LONGEST_KEY:
            refuse(f"a key loops or has over {LONGEST_KEY} characters")
        return self.links[node].height - 1

    cdef int visit_bytes(
        self, uint32_t node, uint32_t depth, uint8_t* spelled, uint32_t size
    ) except -1:
        """Follow every way to finish the character whose first bytes are `spelled`."""
        if node >= self.charsmap.unit_count + 256:
            return 0
        cdef uint32_t byte = self.links[node].first_child, place, unit, child, code
        cdef int height = 0, below
        while byte:
            place = node ^ byte
            unit = self.charsmap.units[place]
            child = place ^ jump(unit)
            spelled[size] = byte
            self.edges += 1
            if self.edges > MOST_EDGES:
                refuse("it has too many keys")
            if is_continuation(byte) != (size > 0):
                pass  # no text has such bytes
            elif size + 1 < char_size(spelled[0]):
                if unit & ENDS_KEY:
                    refuse("a key ends inside a character")
                height = max(height, self.visit_bytes(child, depth, spelled, size + 1))
            else:
                if unit & ENDS_KEY:
                    self.check_value(child)
                below = self.visit(child, depth + 1)
                height = max(height, below + 1)
                read_char(spelled, &code)
                self.charsmap.roles[role_place(code)] |= (
                    CONTINUES_KEY_ROLE
                    if depth
                    else IS_KEY_ROLE * (unit & ENDS_KEY != 0) | STARTS_KEY_ROLE * (below > 0)
                )
            byte = self.links[place].next_sibling
        return height

    cdef inline int check_value(self, uint32_t place) except -1:
        if place >= self.charsmap.unit_count:
            refuse("a key's value lies outside the trie")
        cdef uint32_t start = self.charsmap.units[place] & VALUE_MASK
        if start >= self.charsmap.texts_size or is_continuation(self.charsmap.texts[start]):
            refuse("a key points to no replacement")
        return 0


@cython.final
cdef class Charsmap:
    """Empty `data` has no keys. A search also stops at the characters of `watched`."""

    def __cinit__(self, bytes data not None, str watched=""):
        cdef const uint8_t* start = data
        cdef size_t size = len(data), trie_size = load32(start) if size >= 4 else 0
        cdef Py_UCS4 character
        self.data = data
        self.roles = <uint8_t*>allocate(LAST_ROLE + 1, 1)
        for character in watched:
            self.roles[role_place(character)] = WATCHED_ROLE
        if not size:
            return
        if not 0 < trie_size <= size - min(size, 4) or trie_size % 4:
            refuse(f"its {size:,} bytes cannot hold a trie of {trie_size:,}")
        self.units, self.unit_count = <const uint32_t*>(start + 4), trie_size // 4
        # Python ends `data` with a NUL, and so the last text.
        self.texts, self.texts_size = start + 4 + trie_size, size - 4 - trie_size
        try:
            self.texts[:self.texts_size].decode()
        except UnicodeDecodeError:
            refuse("a replacement is not UTF-8")
        Survey(self).visit(jump(self.units[0]), 0)

    def __dealloc__(self):
        free(self.roles)

    def character_roles(self):
        """Return a byte of roles for each code point of the first two planes."""
        return PyBytes_FromStringAndSize(<char*>self.roles, LAST_ROLE)

    def outline(self, bytes codes not None):
        """Return the first and last character and the length of what each code point becomes.

        The codes and the rows of three are uint32. An empty text starts and ends with 0.
        """
        cdef size_t i, count = len(codes) // 4
        rows = bytearray(12 * count)
        cdef uint32_t* row = <uint32_t*><char*>rows
        cdef uint8_t spelled[4]
        cdef uint32_t size
        cdef Rule rule
        for i in range(count):
            size = write_char(spelled, load32(<const char*>codes + 4 * i))
            rule = self.match(spelled, size, False)
            if not rule.key_size:
                rule.text, rule.size = spelled, size
            if rule.size:
                read_char(rule.text, row)
                read_char(rule.text + previous_char(rule.text, rule.size), row + 1)
                row[2] = count_chars(rule.text, rule.size)
            row += 3
        return rows

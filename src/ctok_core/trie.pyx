"""A trie over characters, for longest matches and lattices.

The nodes lie in one hash table. A node's slot follows from the hash of its whole prefix, so the
CPU can fetch several levels at once; its edge names the parent, so a hit is exact.
"""

import os

cimport cython
from libc.stdlib cimport free
from libc.string cimport memcmp

from ctok_core.memory cimport allocate, allocate_table, free_table
from ctok_core.primitives cimport highest_bit
from ctok_core.vocabulary cimport Vocabulary


cdef enum:
    MAX_NODES = 1 << 24

cdef uint64_t seed = int.from_bytes(os.urandom(8))


@cython.final
cdef class Trie:
    """Holds the tokens that start with `prefix`, without it, except the ids flagged in `skip`."""

    def __cinit__(self, Vocabulary vocabulary not None, str prefix="", bytes skip=None):
        cdef bytes lead = prefix.encode()
        cdef uint32_t token, size, cut = len(lead)
        cdef size_t keys = 0
        if skip is not None and len(skip) < vocabulary.size:
            raise ValueError("skip needs one flag for each id")
        chosen = bytearray(vocabulary.size)
        cdef char* is_key = chosen
        for token in range(vocabulary.size):
            is_key[token] = (
                vocabulary.size_of(token) > cut
                and (cut == 0 or memcmp(vocabulary.text_of(token), <const char*>lead, cut) == 0)
                and (skip is None or not (<const char*>skip)[token])
            )
            keys += is_key[token]
        self.make_room(5 * keys // 2)  # about what real vocabularies need
        token = 0
        while token < vocabulary.size:
            if is_key[token]:
                size = vocabulary.size_of(token) - cut
                self.longest_key = max(self.longest_key, size)
                if not self.add(vocabulary.text_of(token) + cut, size, token):
                    self.make_room(2 * self.node_count)
                    token = 0
                    continue
            token += 1

    def __dealloc__(self):
        free_table(self.nodes)
        free(self.first_slots)

    cdef int index_first_characters(self) except -1:
        """Prepare for first_node()."""
        cdef uint32_t slot, empty = 0, code = 0, character
        while self.nodes[empty].edge:
            empty += 1
        self.first_slots = <uint32_t*>allocate(0x10000, sizeof(uint32_t))
        for code in range(0x10000):
            self.first_slots[code] = empty
        for slot in range(self.slot_mask + 1):
            if self.nodes[slot].edge >> 32 == self.root.parent >> 32:
                character = <uint32_t>self.nodes[slot].edge
                if read_char(<const uint8_t*>&character, &code) < 4:
                    self.first_slots[code] = slot
        return 0

    cdef int make_room(self, size_t node_count) except -1:
        """Start afresh, with an empty table."""
        if node_count > MAX_NODES:
            raise ValueError(f"the tokens have over {MAX_NODES // 2:,} distinct prefixes")
        cdef int bits = highest_bit(node_count * 3 // 2 | 15) + 1
        free_table(self.nodes)
        self.nodes = NULL
        self.nodes = <Node*>allocate_table(sizeof(Node) << bits)
        self.slot_mask = (1U << bits) - 1
        self.shift = 64 - bits
        self.node_count = 0
        self.root, self.root_children = Walk(1ULL << 32, seed), 0
        return 0

    cdef bint add(self, const uint8_t* key, uint32_t size, int32_t token) noexcept:
        """Add a key, or return False if the table is too full."""
        cdef Walk walk = self.root
        cdef uint32_t* children = &self.root_children
        cdef Node* node = NULL
        cdef uint32_t at = 0, width, character
        cdef uint64_t edge
        while at < size:
            width = char_size(key[at])
            character = char_bytes(key + at, width)
            children[0] |= child_bit(character)
            edge = walk.parent | character
            node = self.slot_of(&walk, character)
            if not node.edge:
                if self.node_count >= self.slot_mask // 4 * 3:
                    return False
                self.node_count += 1
                node[0] = Node(edge, NO_TOKEN, 0)
            children = &node.children
            at += width
        node.token = token
        return True

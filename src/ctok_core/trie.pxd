cimport cython
from libc.stdint cimport int32_t, uint8_t, uint32_t, uint64_t

from ctok_core.primitives cimport load32, prefetch
from ctok_core.utf8 cimport char_size, read_char
from ctok_core.vocabulary cimport NO_TOKEN


cdef struct Node:
    uint64_t edge  # the parent's slot plus two, above the character's bytes; 0 in an empty slot
    int32_t token  # of the key that ends here, or NO_TOKEN
    uint32_t children  # one bit for each character that may come next


cdef struct Walk:
    # A position in a trie.
    uint64_t parent  # the top half of the next edge
    uint64_t hash  # of the characters so far


cdef struct Match:
    int32_t token  # NO_TOKEN if no key matches
    uint32_t size


cdef inline uint32_t char_bytes(const uint8_t* text, uint32_t size) noexcept nogil:
    """Return the bytes of one character as a number. Reads four bytes."""
    return load32(text) & <uint32_t>((1ULL << 8 * size) - 1)


cdef inline uint32_t child_bit(uint32_t character) noexcept nogil:
    return 1U << (character * 0x2C9277B5U >> 27)


cdef inline uint64_t child_hash(const Walk* walk, uint32_t character) noexcept nogil:
    return (walk.hash + character) * 0x9E3779B97F4A7C15ULL


cdef inline void move_to(Walk* walk, uint32_t character, uint32_t slot) noexcept nogil:
    walk.hash = child_hash(walk, character)
    walk.hash ^= walk.hash >> 29
    walk.parent = <uint64_t>(slot + 2) << 32


@cython.final
cdef class Trie:
    cdef Node* nodes
    cdef uint32_t slot_mask
    cdef int shift
    cdef uint32_t node_count
    cdef Walk root
    cdef uint32_t root_children
    cdef uint32_t* first_slots  # by code point below 0x10000; an empty slot if no key starts so
    cdef readonly uint32_t longest_key  # in bytes

    cdef int make_room(self, size_t node_count) except -1
    cdef int index_first_characters(self) except -1
    cdef bint add(self, const uint8_t* key, uint32_t size, int32_t token) noexcept

    cdef inline uint32_t home_of(self, const Walk* walk, uint32_t character) noexcept nogil:
        """Return the slot where the search for a child begins."""
        return child_hash(walk, character) >> self.shift

    cdef inline Node* slot_of(self, Walk* walk, uint32_t character) noexcept nogil:
        """Return the child's node, or the empty slot where it belongs, and move the walk there."""
        cdef uint64_t edge = walk.parent | character
        cdef uint32_t slot = self.home_of(walk, character)
        while self.nodes[slot].edge != edge and self.nodes[slot].edge:
            slot = (slot + 1) & self.slot_mask
        move_to(walk, character, slot)
        return self.nodes + slot

    cdef inline const Node* first_node(
        self, Walk* walk, const uint8_t* text, uint32_t* width
    ) noexcept nogil:
        """Like slot_of() from the root, but without a search. Also gives the character's size."""
        cdef uint32_t code = 0, slot
        width[0] = read_char(text, &code)
        walk[0] = self.root
        if code >= 0x10000:
            return self.slot_of(walk, load32(text))
        slot = self.first_slots[code]
        move_to(walk, char_bytes(text, width[0]), slot)
        return self.nodes + slot

    cdef inline void expect(self, const uint8_t* text, uint32_t size) noexcept nogil:
        """Ask for the nodes that a walk along these bytes may need, all at once."""
        cdef Walk walk = self.root
        cdef uint32_t at = 0, width, character
        while at < size:
            width = char_size(text[at])
            character = char_bytes(text + at, width)
            prefetch(self.nodes + self.home_of(&walk, character))
            move_to(&walk, character, 0)
            at += width

    cdef inline Match longest(
        self, const uint8_t* text, uint32_t size, const uint8_t* forbidden
    ) noexcept nogil:
        """Find the longest key that starts the padded text, skipping tokens in `forbidden`."""
        cdef Walk walk = self.root
        cdef Match found = Match(NO_TOKEN, 0)
        cdef uint32_t at = 0, children = self.root_children, width, character
        cdef const Node* node
        while at < size:
            width = char_size(text[at])
            character = char_bytes(text + at, width)
            if not children & child_bit(character):
                break
            node = self.slot_of(&walk, character)
            if not node.edge:
                break
            at += width
            children = node.children
            if node.token != NO_TOKEN and not (forbidden and forbidden[node.token]):
                found = Match(node.token, at)
        return found

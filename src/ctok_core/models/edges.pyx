"""Lists the edges of a lattice: every piece that matches anywhere in a text.

The walks down the trie from many positions advance together, a character each round. So no
branch depends on how far one of them gets, and their nodes are fetched at the same time.
"""

from ctok_core.memory cimport arena_grow
from ctok_core.models.model cimport UNKNOWN
from ctok_core.primitives cimport prefetch
from ctok_core.trie cimport Node, Walk, char_bytes, child_bit
from ctok_core.utf8 cimport char_size, is_continuation
from ctok_core.vocabulary cimport NO_TOKEN


cdef enum:
    BLOCK = 256  # bytes whose edges are listed at once
    FEW_BYTES = 32
    # Sizes in bytes that a word's pieces seldom exceed.
    FIRST_PIECE = 16
    LATER_PIECE = 6


cdef struct Reach:
    # A walk that is about to take the character that ends at `end`.
    Walk walk
    uint32_t character
    uint32_t start
    uint32_t end


cdef inline Edge* room_for(Edges* edges, size_t extra, Arena* arena) except NULL nogil:
    if edges.count + extra >= edges.capacity:
        edges.capacity = 2 * edges.capacity + 4 * extra + 1
        edges.items = <Edge*>arena_grow(
            arena, edges.items, edges.count * sizeof(Edge), edges.capacity * sizeof(Edge)
        )
    return edges.items + edges.count


cdef inline bint matches(const Node* node, const uint8_t* forbidden) noexcept nogil:
    cdef bint is_piece = (node.edge != 0) & (node.token != NO_TOKEN)
    return is_piece and not forbidden[node.token] if forbidden else is_piece


cdef inline bint aim(Reach* reach, const Node* node, const EdgeSearch* search) noexcept nogil:
    """Turn to the next character, and say whether a piece may go on with it."""
    cdef uint32_t at = reach.end, width = char_size(search.text[at])
    reach.character, reach.end = char_bytes(search.text + at, width), at + width
    return (node.children & child_bit(reach.character) != 0) & (at < search.size)


cdef int add_more_edges(Trie pieces, EdgeSearch* shared, Edges* edges) except -1 nogil:
    """Add the edges of the next block. A character that is no piece gets an UNKNOWN one."""
    cdef EdgeSearch search = shared[0]
    cdef Reach[BLOCK + 1] reaches
    cdef Edge[BLOCK + 1] shortest
    cdef uint32_t[BLOCK] places  # by start: how many edges, and later where the next one goes
    cdef Reach reach
    cdef const Node* node
    cdef Edge* found
    cdef uint32_t at, first = search.at, width = 0
    cdef size_t i, count = 0, active = 0, kept, total, many
    cdef bint is_match
    shared.at = min(first + BLOCK, search.size)
    for at in range(first, shared.at):
        shortest[count].start = at
        count += not is_continuation(search.text[at])

    for i in range(count):
        at = shortest[i].start
        node = pieces.first_node(&reach.walk, search.text + at, &width)
        reach.start, reach.end = at, at + width
        shortest[i].end = reach.end
        shortest[i].token = UNKNOWN ^ (UNKNOWN ^ node.token) & -<int>matches(node, search.forbidden)
        places[at - first] = 1
        kept = aim(&reach, node, &search)
        reaches[active] = reach
        active += kept

    if search.size <= FEW_BYTES:  # too few walks to hide each other's waits
        for i in range(active):
            at, width = reaches[i].start, LATER_PIECE if i else FIRST_PIECE
            pieces.expect(search.text + at, min(search.size - at, width))
    search.unsorted.count = 0
    while active:
        found = room_for(&search.unsorted, active, search.arena)
        for i in range(active):
            prefetch(pieces.nodes + pieces.home_of(&reaches[i].walk, reaches[i].character))
        kept = 0
        for i in range(active):
            reach = reaches[i]
            node = pieces.slot_of(&reach.walk, reach.character)
            is_match = matches(node, search.forbidden)
            found[0] = Edge(reach.start, reach.end, node.token)
            found += is_match
            places[reach.start - first] += is_match
            is_match = aim(&reach, node, &search)
            reaches[kept] = reach
            kept += is_match
        search.unsorted.count, active = found - search.unsorted.items, kept
    shared.unsorted = search.unsorted

    found = room_for(edges, count + search.unsorted.count, search.arena)
    total = 0
    for i in range(count):
        at = shortest[i].start - first
        found[total] = shortest[i]
        many, places[at] = places[at], total + 1
        total += many
    for i in range(search.unsorted.count):
        prefetch(search.scores + search.unsorted.items[i].token)
        at = search.unsorted.items[i].start - first
        found[places[at]] = search.unsorted.items[i]
        places[at] += 1
    edges.count += total
    return 0

"""The pairs of neighbouring symbols, found by their symbols and ranked by their scores.

The heap never underrates a pair. A count that falls is noticed only when its pair comes to the
top; a likelihood that rises, because one of the symbols has become rarer, is entered at once.
"""

cimport cython
from libc.stdint cimport int64_t
from libc.stdlib cimport free

from ctok_core.memory cimport allocate, allocate_table, free_table, reallocate


cdef enum:
    CHILDREN = 4  # of each place in the heap


cdef int compare_huge(const Rank* a, const Rank* b) except -2 with gil:
    difference = (
        <object>a.count * b.left_count * b.right_count
        - <object>b.count * a.left_count * a.right_count
    )
    return (difference > 0) - (difference < 0)


cdef inline int compare_scores(const Rank* a, const Rank* b) except -2 nogil:
    """Return the exact sign of a's score minus b's."""
    if a.left_count == b.left_count and a.right_count == b.right_count:
        return (a.count > b.count) - (a.count < b.count)
    cdef double first = <double>a.count * b.left_count * b.right_count
    cdef double second = <double>b.count * a.left_count * a.right_count
    if abs(first - second) > first * 1e-14:
        return 1 if first > second else -1
    if first > 1e32:
        return compare_huge(a, b)
    # Products this close differ by less than 2**63, so the difference survives their wrapping.
    cdef int64_t difference = <int64_t>(
        a.count * b.left_count * b.right_count - b.count * a.left_count * a.right_count
    )
    return (difference > 0) - (difference < 0)


cdef inline bint goes_before(const Rank* a, const Rank* b) except -1 nogil:
    cdef int order = compare_scores(a, b)
    return order > 0 if order else a.tiebreak < b.tiebreak


cdef PairQueue new_queue(size_t symbols, const uint64_t* symbol_counts):
    cdef PairQueue queue = PairQueue()
    queue.symbol_counts = symbol_counts
    queue.first_with = <uint32_t*>allocate(2 * symbols, sizeof(uint32_t))
    queue.count = 1
    queue.grow()
    return queue


@cython.final
cdef class PairQueue:
    def __dealloc__(self):
        cdef size_t index
        for index in range(1, self.count):
            free(self.pairs[index].positions)
        free(self.pairs)
        free(self.heap)
        free(self.first_with)
        free_table(self.slots)

    cdef int grow(self) except -1 nogil:
        cdef size_t old, slot, capacity = max(2 * self.capacity, <size_t>1024)
        cdef size_t mask = 2 * capacity - 1
        self.pairs = <Pair*>reallocate(self.pairs, capacity, sizeof(Pair))
        self.heap = <Rank*>reallocate(self.heap, capacity, sizeof(Rank))
        cdef uint64_t* slots = <uint64_t*>allocate_table(2 * capacity * sizeof(uint64_t))
        for old in range(2 * self.capacity):
            if self.slots[old]:
                slot = self.slots[old] >> 32 & mask
                while slots[slot]:
                    slot = (slot + 1) & mask
                slots[slot] = self.slots[old]
        free_table(self.slots)
        self.slots, self.slot_mask, self.capacity = slots, mask, capacity
        return 0

    cdef Pair* add(self, uint32_t left, uint32_t right) except NULL nogil:
        """Add a pair that is not there yet. That may move the others."""
        if self.count >= self.capacity:
            self.grow()
        cdef Pair* pair = self.pairs + self.count
        self.slot_of(left, right)[0] = tag_of(left, right) << 32 | self.count
        pair.count, pair.positions, pair.size = 0, NULL, 0
        pair.symbols[0], pair.symbols[1] = left, right
        self.count += 1
        return pair

    cdef inline Rank rank_of(self, uint32_t index) noexcept nogil:
        cdef const Pair* pair = self.pairs + index
        cdef Rank rank = Rank(pair.count, 1, 1, key_of(pair.symbols[0], pair.symbols[1]), index)
        if self.symbol_counts:
            rank.left_count = self.symbol_counts[pair.symbols[0]]
            rank.right_count = self.symbol_counts[pair.symbols[1]]
        return rank

    cdef int settle(self, size_t place, Rank rank) except -1 nogil:
        """Put a rank into the heap at `place`, or as far above or below as it belongs."""
        cdef size_t other, child, start = place
        while place and goes_before(&rank, self.heap + (place - 1) // CHILDREN):
            other = (place - 1) // CHILDREN
            self.heap[place] = self.heap[other]
            self.pairs[self.heap[place].pair].place = place
            place = other
        while place >= start and place * CHILDREN + 1 < self.heap_size:
            other = place * CHILDREN + 1
            for child in range(other + 1, min(other + CHILDREN, self.heap_size)):
                if goes_before(self.heap + child, self.heap + other):
                    other = child
            if not goes_before(self.heap + other, &rank):
                break
            self.heap[place] = self.heap[other]
            self.pairs[self.heap[place].pair].place = place
            place = other
        self.heap[place] = rank
        self.pairs[rank.pair].place = place
        return 0

    cdef int push(self, Pair* pair) except -1 nogil:
        self.heap_size += 1
        return self.settle(self.heap_size - 1, self.rank_of(pair - self.pairs))

    cdef int enlist(self, Pair* pair) except -1 nogil:
        """Make a counted pair a candidate, with room for its positions."""
        cdef size_t side
        pair.positions = <uint32_t*>reallocate(NULL, pair.size, sizeof(uint32_t))
        if self.symbol_counts:
            for side in range(2):
                pair.next_with[side] = self.first_with[2 * pair.symbols[side] + side]
                self.first_with[2 * pair.symbols[side] + side] = pair - self.pairs
        return self.push(pair)

    cdef void retire(self, Pair* pair) noexcept nogil:
        free(pair.positions)
        pair.positions = NULL

    cdef int pop(self) except -1 nogil:
        self.heap_size -= 1
        return self.settle(0, self.heap[self.heap_size]) if self.heap_size else 0

    cdef Pair* best(self) except? NULL nogil:
        """Bring the best candidate to the top and return it, or NULL if there is none."""
        cdef Pair* pair
        while self.heap_size:
            pair = self.pairs + self.heap[0].pair
            if not pair.positions:
                self.pop()
            elif pair.count != self.heap[0].count:
                self.settle(0, self.rank_of(self.heap[0].pair))
            else:
                return pair
        return NULL

    cdef int rescore(self, uint32_t symbol) except -1 nogil:
        """Rank again the candidates with a symbol whose count has changed."""
        cdef uint32_t* link
        cdef Pair* pair
        cdef size_t side
        for side in range(2 if self.symbol_counts else 0):
            link = self.first_with + 2 * symbol + side
            while link[0] != NO_PAIR:
                pair = self.pairs + link[0]
                if pair.positions:
                    self.settle(pair.place, self.rank_of(link[0]))
                    link = &pair.next_with[side]
                else:
                    link[0] = pair.next_with[side]
        return 0

    cdef list ties(self, size_t limit):
        """Return the next candidates in line whose score equals that of the best."""
        cdef list indices = []
        cdef Rank first
        cdef uint32_t index
        if self.best():
            first = self.heap[0]
            while len(indices) <= limit and self.best() and not compare_scores(self.heap, &first):
                indices.append(self.heap[0].pair)
                self.pop()
        for index in indices:
            self.push(self.pairs + index)
        return [tuple(self.pairs[index].symbols) for index in indices[1:]]

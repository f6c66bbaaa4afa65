"""The pairs of neighbouring symbols, found by their symbols and ranked by their scores.

The heap never underrates a pair. A count that falls is noticed only when its pair comes to the
top. A likelihood rises whenever one of its symbols becomes rarer, and a common symbol has very
many pairs. So the heap reckons with symbols a little rarer than they are, its pairs are ranked
again only when that allowance is used up, and the true best is sought among the few near the top.
"""

cimport cython
from libc.stdint cimport UINT64_MAX, int64_t
from libc.stdlib cimport free

from ctok_core.memory cimport allocate, allocate_table, free_table, reallocate
from ctok_core.primitives cimport highest_bit


cdef enum:
    CHILDREN = 4  # of each place in the heap
    ALLOWANCE = 128  # the heap may take a symbol to be rarer by one part in this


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


cdef PairQueue new_queue(size_t symbols, size_t expected_pairs, const uint64_t* symbol_counts):
    cdef PairQueue queue = PairQueue()
    queue.symbol_counts = symbol_counts
    queue.first_with = <uint32_t*>allocate(2 * symbols, sizeof(uint32_t))
    queue.lowered_counts = <uint64_t*>allocate(symbols, sizeof(uint64_t))
    queue.count = 1
    queue.grow(expected_pairs)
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
        free(self.lowered_counts)
        free_table(self.slots)

    cdef int grow(self, size_t least) except -1 nogil:
        cdef size_t old, slot, capacity = <size_t>2 << highest_bit(least | 1023)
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
            self.grow(self.capacity)
        cdef Pair* pair = self.pairs + self.count
        self.slot_of(left, right)[0] = tag_of(left, right) << 32 | self.count
        pair.count, pair.positions, pair.size = 0, NULL, 0
        pair.symbols[0], pair.symbols[1] = left, right
        self.count += 1
        return pair

    cdef inline Rank rank_of(self, uint32_t index, const uint64_t* symbol_counts) noexcept nogil:
        cdef const Pair* pair = self.pairs + index
        cdef Rank rank = Rank(pair.count, 1, 1, key_of(pair.symbols[0], pair.symbols[1]), index)
        if self.symbol_counts:
            rank.left_count = symbol_counts[pair.symbols[0]]
            rank.right_count = symbol_counts[pair.symbols[1]]
        return rank

    cdef inline void lower_count(self, uint32_t symbol) noexcept nogil:
        cdef uint64_t count = self.symbol_counts[symbol]
        self.lowered_counts[symbol] = count - count // ALLOWANCE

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

    cdef int enlist(self, Pair* pair) except -1 nogil:
        """Make a counted pair a candidate, with room for its positions."""
        cdef size_t side
        pair.positions = <uint32_t*>reallocate(NULL, pair.size, sizeof(uint32_t))
        if self.symbol_counts:
            for side in range(2):
                if not self.lowered_counts[pair.symbols[side]]:
                    self.lower_count(pair.symbols[side])
                pair.next_with[side] = self.first_with[2 * pair.symbols[side] + side]
                self.first_with[2 * pair.symbols[side] + side] = pair - self.pairs
        self.heap_size += 1
        return self.settle(self.heap_size - 1, self.rank_of(pair - self.pairs, self.lowered_counts))

    cdef void retire(self, Pair* pair) noexcept nogil:
        free(pair.positions)
        pair.positions = NULL

    cdef int search(self, size_t place, const Rank* after, Rank* best) except -1 nogil:
        """Improve on `best` with the candidates from `place` down, of those behind `after`."""
        cdef size_t child, first_child = place * CHILDREN + 1
        cdef Rank rank
        if not goes_before(self.heap + place, best):
            return 0
        if self.pairs[self.heap[place].pair].positions:
            rank = self.rank_of(self.heap[place].pair, self.symbol_counts)
            if goes_before(&rank, best) and (not after or goes_before(after, &rank)):
                best[0] = rank
        for child in range(first_child, min(first_child + CHILDREN, self.heap_size)):
            self.search(child, after, best)
        return 0

    cdef Pair* best(self) except? NULL nogil:
        """Return the best candidate, or NULL if there is none."""
        cdef Pair* top
        cdef Rank best
        while self.heap_size:
            top = self.pairs + self.heap[0].pair
            if not top.positions:
                self.heap_size -= 1
                self.settle(0, self.heap[self.heap_size])
            elif top.count != self.heap[0].count:
                self.settle(0, self.rank_of(self.heap[0].pair, self.lowered_counts))
            else:
                best = self.rank_of(self.heap[0].pair, self.symbol_counts)
                self.search(0, NULL, &best)
                return self.pairs + best.pair
        return NULL

    cdef int rescore(self, uint32_t symbol) except -1 nogil:
        """Rank again the candidates with a symbol whose count has fallen, if need be."""
        cdef uint32_t* link
        cdef Pair* pair
        cdef size_t side
        if not self.symbol_counts or self.symbol_counts[symbol] >= self.lowered_counts[symbol]:
            return 0
        self.lower_count(symbol)
        for side in range(2):
            link = self.first_with + 2 * symbol + side
            while link[0] != NO_PAIR:
                pair = self.pairs + link[0]
                if pair.positions:
                    self.settle(pair.place, self.rank_of(link[0], self.lowered_counts))
                    link = &pair.next_with[side]
                else:
                    link[0] = pair.next_with[side]
        return 0

    cdef list ties(self, const Pair* best, size_t limit):
        """Return the next candidates in line whose score equals that of the best."""
        cdef list found = []
        cdef Rank following, last = self.rank_of(best - self.pairs, self.symbol_counts)
        while len(found) < limit:
            following = Rank(last.count, last.left_count, last.right_count, UINT64_MAX, NO_PAIR)
            self.search(0, &last, &following)
            if following.pair == NO_PAIR:
                break
            found.append(tuple(self.pairs[following.pair].symbols))
            last = following
        return found

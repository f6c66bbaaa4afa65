cimport cython
from libc.stdint cimport uint32_t, uint64_t

from ctok_core.hashing cimport mix
from ctok_core.primitives cimport prefetch


cdef enum:
    NO_PAIR = 0


cdef struct Pair:
    uint64_t count
    uint32_t* positions  # ascending, some outdated; NULL unless the pair is a candidate
    uint32_t size  # of positions
    uint32_t place  # in the heap
    uint32_t[2] symbols
    uint32_t[2] next_with  # the next pair that has the same symbol on that side


cdef struct Rank:
    # A pair's score, count / (left_count * right_count), when it was last looked at.
    uint64_t count
    uint64_t left_count
    uint64_t right_count
    uint64_t tiebreak
    uint32_t pair


cdef inline uint64_t key_of(uint32_t left, uint32_t right) noexcept nogil:
    return <uint64_t>left << 32 | right


cdef inline uint64_t tag_of(uint32_t left, uint32_t right) noexcept nogil:
    return mix(mix(key_of(left, right))) >> 32


@cython.final
cdef class PairQueue:
    cdef Pair* pairs  # from index 1
    cdef size_t count, capacity
    cdef uint64_t* slots  # a hash table of indices, under half of the hash
    cdef size_t slot_mask
    cdef Rank* heap
    cdef size_t heap_size
    cdef const uint64_t* symbol_counts  # NULL ranks by frequency alone
    cdef uint64_t* lowered_counts  # what the heap takes them to be; 0 before a symbol's first pair
    cdef uint32_t* first_with  # for each symbol and side, where `next_with` starts

    cdef int grow(self, size_t least) except -1 nogil
    cdef Pair* add(self, uint32_t left, uint32_t right) except NULL nogil
    cdef Rank rank_of(self, uint32_t index, const uint64_t* symbol_counts) noexcept nogil
    cdef void lower_count(self, uint32_t symbol) noexcept nogil
    cdef int settle(self, size_t place, Rank rank) except -1 nogil
    cdef int enlist(self, Pair* pair) except -1 nogil
    cdef void retire(self, Pair* pair) noexcept nogil
    cdef int search(self, size_t place, const Rank* after, Rank* best) except -1 nogil
    cdef Pair* best(self) except? NULL nogil
    cdef int rescore(self, uint32_t symbol) except -1 nogil
    cdef list ties(self, const Pair* best, size_t limit)

    cdef inline uint64_t* slot_of(self, uint32_t left, uint32_t right) noexcept nogil:
        cdef uint64_t tag = tag_of(left, right)
        cdef size_t slot = tag & self.slot_mask
        cdef const Pair* pair
        while self.slots[slot]:
            if self.slots[slot] >> 32 == tag:
                pair = self.pairs + <uint32_t>self.slots[slot]
                if pair.symbols[0] == left and pair.symbols[1] == right:
                    break
            slot = (slot + 1) & self.slot_mask
        return self.slots + slot

    cdef inline void expect(self, uint32_t left, uint32_t right) noexcept nogil:
        prefetch(self.slots + (tag_of(left, right) & self.slot_mask))

    cdef inline Pair* find(self, uint32_t left, uint32_t right) noexcept nogil:
        cdef uint32_t index = <uint32_t>self.slot_of(left, right)[0]
        return self.pairs + index if index else NULL


cdef PairQueue new_queue(size_t symbols, size_t expected_pairs, const uint64_t* symbol_counts)

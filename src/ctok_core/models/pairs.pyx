"""What BPE needs to know of its merges: each pair's rank, and where none can apply."""

import os

cimport cython
from cpython.bytes cimport PyBytes_FromStringAndSize
from libc.stdint cimport int32_t
from libc.stdlib cimport free
from libc.string cimport memset

from ctok_core.memory cimport allocate, allocate_table, arena_grow, free_table
from ctok_core.models.merges cimport MAX_MERGES, Merge, Merges
from ctok_core.pieces cimport Call
from ctok_core.primitives cimport load32, prefetch
from ctok_core.trie cimport char_bytes
from ctok_core.utf8 cimport char_size, is_continuation
from ctok_core.vocabulary cimport NO_TOKEN, Vocabulary


cdef enum:
    SPARE_BUCKETS = 64  # so that no search wraps around
    LOOK_AHEAD = 16
    PARTIAL = 0xFF00  # no character's bytes look like this


def implied_merges(Vocabulary vocabulary not None, bytes skip=None):
    """Return every way to join two tokens into a third, leaving out the ids flagged in `skip`."""
    cdef Call call = Call()
    cdef Merge* merges = NULL
    cdef size_t count = 0, capacity = 0
    cdef const uint8_t* text
    cdef const char* skipped
    cdef uint32_t token, size, at
    cdef int32_t left, right
    skipped = skip = bytes(vocabulary.size) if skip is None else skip.ljust(vocabulary.size, b"\0")
    for token in range(vocabulary.size):
        text, size = vocabulary.text_of(token), vocabulary.size_of(token)
        for at in range(1, 0 if skipped[token] else size):
            right = vocabulary.find(text + at, size - at)
            left = NO_TOKEN if right == NO_TOKEN else vocabulary.find(text, at)
            if left == NO_TOKEN or skipped[left] or skipped[right]:
                continue
            if count == capacity:
                if count > MAX_MERGES:
                    raise ValueError(f"the tokens imply over {MAX_MERGES:,} merges, the limit")
                capacity = min(2 * capacity + 3 * vocabulary.size, <size_t>MAX_MERGES + 1)
                merges = <Merge*>arena_grow(
                    &call.context.arena, merges, count * sizeof(Merge), capacity * sizeof(Merge)
                )
            merges[count] = Merge(left, right, token)
            count += 1
    return Merges(vocabulary, PyBytes_FromStringAndSize(<char*>merges, count * sizeof(Merge)))


@cython.final
cdef class PairRanks:
    """A merge's rank is its position, or else that of its result in `token_ranks` (uint32).

    A repeated pair takes its last rank.
    """

    def __cinit__(self, Merges merges not None, bytes token_ranks=None):
        cdef size_t i, rank_count = merges.count
        cdef const uint32_t* ranks = NULL
        cdef const Merge* merge
        cdef uint64_t* entry
        cdef uint64_t key
        cdef uint32_t rank
        if token_ranks is not None:
            rank_count = merges.vocabulary.size
            ranks = <const uint32_t*><const char*>token_ranks
            if len(token_ranks) != rank_count * sizeof(uint32_t):
                raise ValueError("each token needs one rank")
        cdef RankTable* table = &self.table
        table.multiplier = int.from_bytes(os.urandom(8)) | 1
        table.bucket_count = merges.count + 1
        cdef size_t size = BUCKET * (table.bucket_count + SPARE_BUCKETS)
        table.entries = <uint64_t*>allocate_table(size * sizeof(uint64_t))
        table.results = <uint32_t*>allocate(rank_count, sizeof(uint32_t))
        memset(table.results, 0xFF, rank_count * sizeof(uint32_t))
        for i in range(merges.count):
            merge = merges.items + min(i + LOOK_AHEAD, merges.count - 1)
            prefetch(bucket_of(table, pair_key(merge.left, merge.right)))
            merge = merges.items + i
            key = pair_key(merge.left, merge.right)
            rank = ranks[merge.result] if ranks else i
            entry = <uint64_t*>bucket_of(table, key)
            while entry[0] and entry[0] ^ key > NO_RANK:
                entry += 1
            if rank >= rank_count or entry >= table.entries + size - 1:
                raise ValueError(f"merge {i} cannot be ranked")
            entry[0] = key | rank
            if table.results[rank] == 0xFFFFFFFFU:
                table.results[rank] = merge.result
            elif table.results[rank] != merge.result:
                table.results[rank] = TIED

    def __dealloc__(self):
        free_table(self.table.entries)
        free(self.table.results)


@cython.final
cdef class Junctions:
    """The pairs of neighbouring characters that some merge may join, and by chance a few more.

    A word falls apart between any other two, since the first merge across them would be listed.
    `spellings` has the bytes of each token. Those of `whole_tokens` are never cut, and neither is
    text beside one of `missing_bytes`, which have no token and vanish.
    """

    def __cinit__(
        self, Merges merges not None, Vocabulary spellings not None, whole_tokens=(), missing_bytes=()
    ):
        cdef const uint8_t* left
        cdef const uint8_t* right
        cdef uint32_t left_size, right_size, width, at
        cdef size_t i
        self.bits = <uint8_t*>allocate(1 << JUNCTION_BITS - 3, 1)
        for i in range(merges.count):
            if not (spellings.has(merges.items[i].left) and spellings.has(merges.items[i].right)):
                continue
            left, left_size = spellings.text_of(merges.items[i].left), spellings.size_of(merges.items[i].left)
            right, right_size = spellings.text_of(merges.items[i].right), spellings.size_of(merges.items[i].right)
            if not left_size or not right_size or is_continuation(right[0]):
                continue
            width = 1
            while width < min(left_size, 4) and is_continuation(left[left_size - width]):
                width += 1
            left += left_size - width
            if is_continuation(left[0]) or char_size(right[0]) > right_size:
                self.add_partial(left[width - 1], load32(right), min(right_size, char_size(right[0])))
            else:
                self.add(char_bytes(left, width), char_bytes(right, char_size(right[0])))
        for token in whole_tokens:
            for one, other in zip(token, token[1:]):
                self.add(int.from_bytes(one.encode(), "little"), int.from_bytes(other.encode(), "little"))
        for byte in missing_bytes:
            for at in range(256):
                self.add_partial(at, byte, 1)
                self.add_partial(byte, at, 1)

    def __dealloc__(self):
        free(self.bits)

    cdef void add(self, uint32_t left, uint32_t right) noexcept:
        cdef uint32_t bit = junction_bit(left, right)
        self.bits[bit // 8] |= 1 << bit % 8

    cdef void add_partial(self, uint32_t last_byte, uint32_t start, uint32_t known_bytes) noexcept:
        """Add a junction where a side is part of a character, by one byte before and two after."""
        cdef uint32_t second
        if start & 0xFF < 0xC0:
            self.add(PARTIAL | last_byte, start & 0xFF)
        elif known_bytes > 1:
            self.add(PARTIAL | last_byte, start & 0xFFFF)
        else:
            for second in range(0x80, 0xC0):
                self.add(PARTIAL | last_byte, start & 0xFF | second << 8)

    cdef size_t fragment(self, const uint8_t* text, uint32_t size, uint32_t* ends) noexcept nogil:
        cdef uint32_t at = char_size(text[0]), width, left = char_bytes(text, at), right, whole, part
        cdef const uint8_t* bits = self.bits
        cdef size_t count = 0
        while at < size:
            if text[at] >> 4 == 0xE:  # the usual case here; a branch keeps `at` from waiting
                width = 3
            else:
                width = char_size(text[at])
            right = char_bytes(text + at, width)
            whole = junction_bit(left, right)
            part = junction_bit(PARTIAL | text[at - 1], right & 0xFFFF)
            ends[count] = at
            count += ~(bits[whole // 8] >> whole % 8 | bits[part // 8] >> part % 8) & 1
            left = right
            at += width
        ends[count] = size
        return count + 1

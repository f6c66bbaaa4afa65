"""The rank of each pair of tokens that BPE merges."""

import os

cimport cython
from cpython.bytes cimport PyBytes_FromStringAndSize
from libc.stdint cimport int32_t, uint8_t
from libc.string cimport memset

from ctok_core.memory cimport allocate_table, arena_grow, free_table
from ctok_core.models.merges cimport MAX_MERGES, Merge, Merges
from ctok_core.pieces cimport Call
from ctok_core.vocabulary cimport NO_TOKEN, Vocabulary


cdef enum:
    SPARE_BUCKETS = 64  # so that no search wraps around
    LOOK_AHEAD = 16
    LARGEST_FILTER = 1 << 16  # words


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
        cdef uint64_t key, hashed
        cdef uint32_t rank
        if token_ranks is not None:
            rank_count = merges.vocabulary.size
            ranks = <const uint32_t*><const char*>token_ranks
            if len(token_ranks) != rank_count * sizeof(uint32_t):
                raise ValueError("each token needs one rank")
        cdef RankTable* table = &self.table
        table.multiplier = int.from_bytes(os.urandom(8)) | 1
        table.bucket_count = merges.count * 2 // 3 + 1
        table.filter_mask = 1
        while table.filter_mask < min(merges.count // 3, <size_t>LARGEST_FILTER - 1):
            table.filter_mask = 2 * table.filter_mask + 1
        cdef size_t size = BUCKET * (table.bucket_count + SPARE_BUCKETS)
        table.entries = <uint64_t*>allocate_table(  # all three, to share its huge pages
            size * sizeof(uint64_t) + (table.filter_mask + 1 + rank_count) * sizeof(uint32_t)
        )
        table.filter = <uint32_t*>(table.entries + size)
        table.results = table.filter + table.filter_mask + 1
        memset(table.results, 0xFF, rank_count * sizeof(uint32_t))
        for i in range(merges.count):
            merge = merges.items + min(i + LOOK_AHEAD, merges.count - 1)
            expect_pair(table, pair_key(merge.left, merge.right))
            merge = merges.items + i
            key = pair_key(merge.left, merge.right)
            rank = ranks[merge.result] if ranks else i
            hashed = hash_of(table, key)
            filter_word(table, hashed)[0] |= filter_bits(hashed)
            entry = home_bucket(table, hashed)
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

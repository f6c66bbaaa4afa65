cimport cython
from libc.stdint cimport int64_t, uint32_t, uint64_t

from ctok_core.models.model cimport Token, Word
from ctok_core.primitives cimport prefetch
from ctok_core.vocabulary cimport ID_BITS, ID_MASK, Vocabulary


cdef enum:
    RANK_BITS = 22
    NO_RANK = (1 << RANK_BITS) - 1
    NO_SYMBOL = ID_MASK  # neither an id nor UNKNOWN
    TIED = NO_SYMBOL  # the result of a rank that several tokens share
    BUCKET = 4


cdef inline uint64_t pair_key(uint64_t left, uint64_t right) noexcept nogil:
    """Return the top of a pair's entry. It is 0, like an empty entry, only for NO_SYMBOL."""
    return ((left ^ NO_SYMBOL) << ID_BITS | right) << RANK_BITS


cdef struct RankTable:
    uint64_t* entries  # in buckets; each a key over a rank, or 0
    uint64_t bucket_count
    uint64_t multiplier
    uint32_t* results  # by rank
    # Most pairs do not merge. A Bloom filter, small enough to stay near the CPU, says so sooner.
    uint32_t* filter
    uint64_t filter_mask


cdef inline uint64_t hash_of(const RankTable* table, uint64_t key) noexcept nogil:
    return (key >> RANK_BITS) * table.multiplier >> 32


cdef inline uint32_t filter_bits(uint64_t hashed) noexcept nogil:
    return 1U << (hashed >> 27) | 1U << (hashed >> 22 & 31)


cdef inline uint32_t* filter_word(const RankTable* table, uint64_t hashed) noexcept nogil:
    return table.filter + (hashed & table.filter_mask)


cdef inline uint64_t* home_bucket(const RankTable* table, uint64_t hashed) noexcept nogil:
    """The first bucket is no pair's home, and stays empty."""
    return table.entries + BUCKET * ((hashed * table.bucket_count >> 32) + 1)


cdef inline void expect_pair(const RankTable* table, uint64_t key) noexcept nogil:
    """Ask for the bucket too, so that a pair which passes the filter need not wait twice."""
    cdef uint64_t hashed = hash_of(table, key)
    prefetch(filter_word(table, hashed))
    prefetch(home_bucket(table, hashed))


cdef inline const uint64_t* bucket_of(const RankTable* table, uint64_t key) noexcept nogil:
    """Return where to look for a pair."""
    cdef uint64_t hashed = hash_of(table, key)
    cdef uint32_t lacking = filter_bits(hashed) & ~filter_word(table, hashed)[0]
    return table.entries + ((home_bucket(table, hashed) - table.entries) & -<int64_t>(lacking == 0))


cdef inline uint32_t rank_in(const uint64_t* bucket, uint64_t key) noexcept nogil:
    cdef uint64_t found
    while True:
        found = min(min(bucket[0] ^ key, bucket[1] ^ key), min(bucket[2] ^ key, bucket[3] ^ key))
        found = min(found, <uint64_t>NO_RANK)
        if not bucket[BUCKET - 1] or found != NO_RANK:  # few buckets are full
            return found
        bucket += BUCKET


cdef inline uint32_t rank_of_pair(
    const RankTable* table, uint32_t left, uint32_t right
) noexcept nogil:
    """Return when this pair merges, or NO_RANK."""
    cdef uint64_t key = pair_key(left, right)
    return rank_in(bucket_of(table, key), key)


cdef inline uint32_t result_of(
    const RankTable* table,
    Vocabulary vocabulary,
    uint32_t rank,
    const Word* word,
    const Token* first,
    const Token* last,
) noexcept nogil:
    """Return what a merge of this rank makes of the word's text from one token to another."""
    if table.results[rank] == TIED:
        return vocabulary.find(word.text + first.start, last.end - first.start)
    return table.results[rank]


@cython.final
cdef class PairRanks:
    cdef RankTable table

"""BPE on many short words at once: one merge in every word, round after round.

A word's queue is a row of 32 keys, whose least a vector instruction finds. One word's table
look-ups overlap with the others' work, and no loop branches on the text.
"""

from libc.stdint cimport uint8_t, uint64_t, uintptr_t

from ctok_core.models.model cimport UNKNOWN, Token
from ctok_core.models.pairs cimport NO_RANK, bucket_of, expect_pair, pair_key, rank_in, result_of
from ctok_core.primitives cimport highest_bit, least_of_32, load32, lowest_bit, prefetch


cdef enum:
    KEY_BIAS = 1 << 28  # puts keys in the range that least_of_32 asks for
    NO_KEY = KEY_BIAS + (NO_RANK << 5)
    EDGE = UNKNOWN  # takes part in no merge
    PAIRS_AT_ONCE = 128


cdef struct Pair:
    # A pair whose rank is on its way from memory.
    uint64_t key
    uint32_t position
    uint32_t* keys  # of its lane, for a first pair


cdef struct Lane:
    # A short word being merged. Its symbols lie at 1 and up, between two that never merge.
    uint32_t[LANE_SYMBOLS + 1] keys  # for the pair that starts at each position: rank, position
    uint32_t[LANE_SYMBOLS + 2] symbols
    uint32_t best
    uint64_t alive  # a bit for each position that still starts a symbol
    Word* word
    Pair before, after  # what the last merge made


cdef inline uint32_t key_of(uint32_t rank, uint32_t position) noexcept nogil:
    return KEY_BIAS + (rank << 5) + position


cdef inline uint32_t rank_of(uint32_t key) noexcept nogil:
    return key - KEY_BIAS >> 5


cdef inline void ask_for(
    Pair* pair, const RankTable* table, uint32_t left, uint32_t right, uint32_t position
) noexcept nogil:
    pair.key, pair.position = pair_key(left, right), position
    expect_pair(table, pair.key)


cdef inline uint32_t answer(const Pair* pair, const RankTable* table) noexcept nogil:
    cdef uint32_t rank = rank_in(bucket_of(table, pair.key), pair.key)
    prefetch(<const void*>(<uintptr_t>table.results + 4 * rank))
    return key_of(rank, pair.position)


cdef inline void empty_lane(const Lane* lane) noexcept nogil:
    cdef Token* tokens = lane.word.tokens
    cdef uint64_t alive = lane.alive & ~3ULL
    cdef uint32_t at = 1, following, count = 0
    while alive:
        following = lowest_bit(alive)
        tokens[count] = Token(lane.symbols[at], tokens[at - 1].start, tokens[following - 2].end)
        count += 1
        at = following
        alive &= alive - 1
    lane.word.count = count


cdef inline Pair* fill_lane(
    Lane* lane, Word* word, const RankTable* table, const uint32_t* byte_pair_ranks, Pair* pairs
) noexcept nogil:
    """List in `pairs` those whose ranks must still be found, and return the end of the list."""
    cdef const Token* tokens = word.tokens
    cdef const uint8_t* text = word.text
    cdef uint32_t at, count = word.count
    for at in range(LANE_SYMBOLS + 1):
        lane.keys[at] = NO_KEY
    if byte_pair_ranks != NULL and count == word.size:
        for at in range(1, count):
            lane.keys[at] = key_of(byte_pair_ranks[load32(text + at - 1) & 0xFFFF], at)
            lane.symbols[at] = tokens[at - 1].id
    else:
        for at in range(1, count):
            ask_for(pairs, table, tokens[at - 1].id, tokens[at].id, at)
            pairs.keys = lane.keys
            lane.symbols[at] = tokens[at - 1].id
            pairs += 1
    lane.symbols[count] = tokens[count - 1].id
    lane.symbols[0] = lane.symbols[count + 1] = EDGE
    lane.alive = (4ULL << count) - 1
    lane.word = word
    return pairs


cdef void merge_short_words(
    Word** words,
    size_t count,
    const RankTable* ranks,
    const uint32_t* byte_pair_ranks,
    Vocabulary vocabulary,
) noexcept nogil:
    """Merge words of two or more first symbols. `byte_pair_ranks` is NULL unless they are bytes."""
    cdef RankTable table = ranks[0]
    cdef Lane[LANES] lanes
    cdef Lane* active[LANES + 1]
    cdef Lane* lane
    cdef size_t i, k, kept = 0
    cdef uint64_t alive, left, later, before
    cdef uint32_t result, one, other
    cdef Pair[PAIRS_AT_ONCE + LANE_SYMBOLS] pairs
    cdef Pair* end = pairs
    for i in range(count):
        end = fill_lane(lanes + i, words[i], &table, byte_pair_ranks, end)
        if end >= pairs + PAIRS_AT_ONCE or i + 1 == count:
            for k in range(end - &pairs[0]):
                pairs[k].keys[pairs[k].position] = answer(pairs + k, &table)
            end = pairs
    for i in range(count):
        lane = active[kept] = lanes + i
        lane.best = least_of_32(lane.keys)
        kept += lane.best < NO_KEY
    while kept:
        for i in range(kept):
            lane = active[i]
            left, alive = lane.best & 31, lane.alive
            later = alive & -(2ULL << left)
            before = highest_bit(alive ^ later ^ 1ULL << left)
            lane.keys[before] = lane.keys[left] = lane.keys[lowest_bit(later)] = NO_KEY
            lane.alive = alive ^ later & -later
            later = lowest_bit(later & later - 1)
            result = result_of(
                &table,
                vocabulary,
                rank_of(lane.best),
                lane.word,
                lane.word.tokens + left - 1,
                lane.word.tokens + later - 2,
            )
            lane.symbols[left] = result
            ask_for(&lane.before, &table, lane.symbols[before], result, before)
            ask_for(&lane.after, &table, result, lane.symbols[later], left)
        active[kept] = NULL
        i = kept = 0
        while active[i]:
            lane = active[kept] = active[i]
            one, other = answer(&lane.before, &table), answer(&lane.after, &table)
            lane.best = min(least_of_32(lane.keys), min(one, other))
            lane.keys[one & 31], lane.keys[other & 31] = one, other
            kept += lane.best < NO_KEY
            i += 1
    for i in range(count):
        empty_lane(lanes + i)

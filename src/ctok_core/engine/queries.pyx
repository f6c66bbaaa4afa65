"""Finds stretches of text in the cache, and adds those that it lacks.

aim(), locate() and probe() take many short keys through one step each, so that their waits for
memory overlap. They try only a key's first slot, and recall() deals with the rest. Keys are
compared whole, and probes are bounded, so text chosen to collide only misses.
"""

import os

from libc.stdint cimport uintptr_t
from libc.string cimport memcmp, memcpy, memset

from ctok_core.engine.cache cimport (
    PROBES,
    Index,
    entry_in,
    extent,
    hash_key,
    key_bytes,
    link,
    may_hold,
    reserve,
    slot_at,
)
from ctok_core.engine.values cimport INLINE, count_of
from ctok_core.hashing cimport hash_bytes
from ctok_core.memory cimport arena_take
from ctok_core.primitives cimport atomic_load32, atomic_store, load64, prefetch


cdef uint64_t secret = int.from_bytes(os.urandom(8))

# A short key is its text, filled up to 16 bytes with 0xFF, which UTF-8 never has, and then its
# tag flips bits of the last byte. A long key's tail is its size, under its tag. The last filler
# is for a text too long to be a short key. It matches none, since no key is empty.
cdef uint8_t[SHORT_KEY + 2][16] fillers
memset(fillers, 0xFF, sizeof(fillers))
for key_size in range(SHORT_KEY + 1):
    memset(fillers[key_size], 0, key_size)


cdef inline Value short_key(const uint8_t* text, size_t size, uint64_t tag) noexcept nogil:
    cdef const uint8_t* filler = fillers[size]
    return Value(load64(text) | load64(filler), (load64(text + 8) | load64(filler + 8)) ^ tag << 56)


cdef void aim(
    const Table* table,
    const uint8_t* text,
    const uint32_t* cuts,
    size_t count,
    uint64_t tag,
    Value* values,
    uint64_t* hashes,
) noexcept nogil:
    """Ask for the first slot of each stretch between cuts. Its key waits in `values`."""
    cdef Index index = table.index
    cdef Value key
    cdef uint64_t hashed
    cdef size_t i
    for i in range(count):
        key = short_key(text + cuts[i], min(cuts[i + 1] - cuts[i], <uint32_t>SHORT_KEY + 1), tag)
        values[i] = key
        hashes[i] = hashed = hash_key(key.low, key.high)
        prefetch(slot_at(&index, hashed, 0))


cdef void locate(
    const Table* table, const uint64_t* hashes, size_t count, const Entry** likely
) noexcept nogil:
    """Read the slots that aim() asked for, and ask for their entries."""
    cdef Index index = table.index
    cdef const Entry* entry
    cdef uint32_t slot
    cdef size_t i
    for i in range(count):
        slot = atomic_load32(slot_at(&index, hashes[i], 0))
        likely[i] = entry = entry_in(&index, slot & -<uint32_t>may_hold(&index, slot, hashes[i]))
        prefetch(entry)


cdef inline void make_key(Query* query) noexcept nogil:
    cdef Value key
    if query.size <= SHORT_KEY:
        key = short_key(query.text, query.size, query.tag)
    else:
        key = Value(
            hash_bytes(query.text, query.size, secret), query.size | <uint64_t>query.tag << 56
        )
    query.head, query.tail, query.hash = key.low, key.high, hash_key(key.low, key.high)


cdef inline bint has_key(
    const Query* query, uint64_t head, uint64_t tail, const void* long_text
) noexcept nogil:
    return (
        query.head == head
        and query.tail == tail
        and (query.size <= SHORT_KEY or memcmp(query.text, long_text, query.size) == 0)
    )


cdef inline bint answers(const Entry* entry, const Query* query) noexcept nogil:
    return has_key(query, entry.head, entry.tail, entry + 1)


cdef inline const Entry* find(const Index* index, const Query* query, bint surely) noexcept nogil:
    """Return the query's entry or NULL. Unless `surely`, read no entry, and rarely be wrong."""
    cdef uint32_t slot
    cdef size_t attempt
    for attempt in range(PROBES):
        slot = atomic_load32(slot_at(index, query.hash, attempt))
        if not slot:
            break
        if may_hold(index, slot, query.hash):
            if not surely or answers(entry_in(index, slot), query):
                return entry_in(index, slot)
    return NULL


cdef int recall(
    const Table* table, Query* queries, size_t count, Misses* misses, Arena* arena
) except -1 nogil:
    """Answer the queries that the table knows, and list the others."""
    cdef Query* recent[256]  # misses by hash, to notice a new word that comes twice
    cdef Query** slot
    cdef Query* query
    cdef const Entry* entry
    cdef size_t i, mask = 255 if count > 16 else 7
    misses.items = <Query**>arena_take(arena, 2 * count * sizeof(Query*))
    misses.repeats = misses.items + count
    misses.count = misses.repeat_count = 0
    memset(recent, 0, (mask + 1) * sizeof(Query*))
    for i in range(count):
        if queries[i].cached:
            make_key(queries + i)
            prefetch(slot_at(&table.index, queries[i].hash, 0))
    for i in range(count):
        if queries[i].cached:
            queries[i].likely = entry = find(&table.index, queries + i, False)
            if entry:
                prefetch(entry)
                prefetch(<const uint8_t*>(entry + 1) + queries[i].size - 1)
    for i in range(count):
        query = queries + i
        if query.cached:
            entry = query.likely
            if entry and not answers(entry, query):
                entry = find(&table.index, query, True)
            if entry:
                query.value[0] = entry.value
                continue
            slot = &recent[query.hash >> 56 & mask]
            if slot[0] and has_key(query, slot[0].head, slot[0].tail, slot[0].text):
                query.twin = slot[0].value
                misses.repeats[misses.repeat_count] = query
                misses.repeat_count += 1
                continue
            slot[0] = query
        misses.items[misses.count] = query
        misses.count += 1
    return 0


cdef inline size_t write_entry(Entry* entry, const Query* query) noexcept nogil:
    """Return its extent."""
    cdef Value value = query.value[0]
    cdef size_t count = count_of(&value)
    cdef uint8_t* numbers = <uint8_t*>(entry + 1) + key_bytes(query.tail)
    if query.size > SHORT_KEY:
        memcpy(entry + 1, query.text, query.size)
    if count > INLINE:
        memcpy(numbers, <const void*><uintptr_t>value.low, count * sizeof(uint32_t))
        value.low = <uintptr_t>numbers
    entry.head, entry.value = query.head, value
    atomic_store(&entry.tail, query.tail)
    return extent(query.tail, count)


cdef void remember(Table* table, const Misses* misses) noexcept nogil:
    """Keep the results of the misses, now that they are known, and answer their repeats."""
    cdef const Query* query
    cdef size_t i, count = 0, size = 0, place
    for i in range(misses.repeat_count):
        misses.repeats[i].value[0] = misses.repeats[i].twin[0]
    for i in range(misses.count):
        query = misses.items[i]
        if query.cached:
            count += 1
            size += extent(query.tail, count_of(query.value))
    place = reserve(table, count, size) if count else 0
    for i in range(misses.count if place else 0):
        query = misses.items[i]
        if query.cached:
            size = write_entry(table.index.entries + place, query)
            link(&table.index, query.hash, place)
            place += size

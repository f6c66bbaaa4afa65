"""A bounded cache from short stretches of text to their ids, shared by all threads.

Entries never change once published, so readers take no lock. A full table is replaced by a larger
one, or by an empty one at the budget, and is freed when its last user lets go. Keys are compared
whole, and probes are bounded, so text chosen to collide only misses.
"""

import operator
import os

cimport cython
from libc.string cimport memcmp, memset

from ctok_core.engine.pool cimport lock, try_lock, unlock
from ctok_core.hashing cimport hash_bytes
from ctok_core.memory cimport PADDING, allocate_table, arena_take, free_table
from ctok_core.primitives cimport atomic_add, atomic_load, atomic_store, atomic_swap_if, prefetch


cdef enum:
    FIRST_SIZE = 1 << 12  # entries
    STORE_PER_ENTRY = 32  # bytes
    PROBES = 8
    SMALLEST_BUDGET = 1 << 20
    CLAIMED = 1  # a tail that no key has

cdef uint64_t secret = int.from_bytes(os.urandom(8))
cdef size_t budget = 64 << 20

# A short key is its text, filled up to 16 bytes with 0xFF, which UTF-8 never has, and then its
# tag flips bits of the last byte. A long key's tail is its size, under its tag. The last filler
# is for a text too long to be a short key, and matches none.
cdef uint8_t[SHORT_KEY + 2][16] fillers
memset(fillers, 0xFF, sizeof(fillers))
for key_size in range(SHORT_KEY + 1):
    memset(fillers[key_size], 0, key_size)


def cache_budget():
    """Return the most bytes that one tokenizer's word cache may take."""
    return budget


def set_cache_budget(size):
    """Set the most bytes that one tokenizer's word cache may take, over all its threads."""
    global budget
    if operator.index(size) < SMALLEST_BUDGET:
        raise ValueError(f"the cache budget is {size} bytes; give it at least {SMALLEST_BUDGET}")
    budget = min(size, 1 << 36)


cdef inline uint64_t hash_key(uint64_t head, uint64_t tail) noexcept nogil:
    return head * 0x9E3779B97F4A7C15ULL + tail * 0xD6E8FEB86659FD93ULL


cdef inline Value short_key(const uint8_t* text, size_t size, uint64_t tag) noexcept nogil:
    cdef const uint8_t* filler = fillers[size]
    return Value(load64(text) | load64(filler), (load64(text + 8) | load64(filler + 8)) ^ tag << 56)


cdef inline bint is_long(uint64_t tail) noexcept nogil:
    return not tail >> 63


cdef inline size_t stored_size(size_t count, uint64_t tail) noexcept nogil:
    """Return the bytes of the store that an entry needs."""
    if is_long(tail):
        return count * sizeof(uint32_t) + (<uint32_t>tail + 3 & ~3)
    return count * sizeof(uint32_t) if count > INLINE else 0


cdef inline const uint8_t* long_key(const Value* value) noexcept nogil:
    return <const uint8_t*><uintptr_t>value.low + count_of(value) * sizeof(uint32_t)


cdef void aim(
    const Table* table,
    const uint8_t* text,
    const uint32_t* cuts,
    size_t count,
    uint64_t tag,
    Value* values,
    const Entry** lines,
) noexcept nogil:
    """Ask for the first cache line of each stretch between cuts. Its key waits in `values`."""
    cdef const Entry* entries = table.entries
    cdef Value key
    cdef int shift = table.shift
    cdef size_t i
    for i in range(count):
        key = short_key(text + cuts[i], min(cuts[i + 1] - cuts[i], <uint32_t>SHORT_KEY + 1), tag)
        values[i] = key
        lines[i] = entries + 2 * (hash_key(key.low, key.high) >> shift)
        prefetch(lines[i])


cdef inline void make_key(Query* query) noexcept nogil:
    cdef Value key
    if query.size <= SHORT_KEY:
        key = short_key(query.text, query.size, query.tag)
    else:
        key = Value(
            hash_bytes(query.text, query.size, secret), query.size | <uint64_t>query.tag << 56
        )
    query.head, query.tail, query.hash = key.low, key.high, hash_key(key.low, key.high)


cdef inline const Entry* find(const Table* table, const Query* query) noexcept nogil:
    cdef const Entry* entry = table.entries + 2 * (query.hash >> table.shift)
    cdef uint64_t tail
    # Either place of the first line is as likely as the other, so choose without a branch.
    cdef const Entry* likely = entry + (entry.head != query.head)
    if atomic_load(&likely.tail) == query.tail and likely.head == query.head:
        return likely
    for _ in range(PROBES):
        tail = atomic_load(&entry.tail)
        if tail == query.tail and entry.head == query.head:
            return entry
        if not tail:
            break
        entry += 1
    return NULL


cdef inline bint are_equal(const Query* one, const Query* other) noexcept nogil:
    return (
        one.head == other.head
        and one.tail == other.tail
        and (one.size <= SHORT_KEY or memcmp(one.text, other.text, one.size) == 0)
    )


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
            prefetch(table.entries + 2 * (queries[i].hash >> table.shift))
    for i in range(count):
        query = queries + i
        if query.cached:
            entry = find(table, query)
            if entry and (
                query.size <= SHORT_KEY
                or memcmp(long_key(&entry.value), query.text, query.size) == 0
            ):
                query.value[0] = entry.value
                continue
            slot = &recent[query.hash >> 56 & mask]
            if slot[0] and are_equal(slot[0], query):
                query.twin = slot[0].value
                misses.repeats[misses.repeat_count] = query
                misses.repeat_count += 1
                continue
            slot[0] = query
        misses.items[misses.count] = query
        misses.count += 1
    return 0


cdef inline uint8_t* put(
    Table* table, uint64_t head, uint64_t tail, Value value, const uint8_t* key, uint8_t* store
) noexcept nogil:
    """Add an entry if there is a place, using and returning the free part of the store."""
    cdef Entry* entry = table.entries + 2 * (hash_key(head, tail) >> table.shift)
    cdef size_t count = count_of(&value), size = stored_size(count, tail)
    cdef uint32_t[INLINE] numbers
    cdef const void* source = <const void*><uintptr_t>value.low
    for _ in range(PROBES):
        if not atomic_load(&entry.tail) and atomic_swap_if(&entry.tail, 0, CLAIMED):
            break
        entry += 1
    else:
        return store
    if size:
        if not is_spilled(&value):
            unpack(&value, numbers)
            source = numbers
        memcpy(store, source, count * sizeof(uint32_t))
        if is_long(tail):
            memcpy(store + count * sizeof(uint32_t), key, <uint32_t>tail)
        value = spilled(<uint32_t*>store, count)
    elif is_spilled(&value):
        value = value_of(<const uint32_t*>source, count)
    entry.head = head
    entry.value = value
    atomic_store(&entry.tail, tail)
    return store + size


cdef inline bint is_full(const Table* table) noexcept nogil:
    return (
        atomic_load(&table.used) > table.most_used
        or atomic_load(&table.store_used) > table.store_size
    )


cdef void remember(Table* table, const Misses* misses) noexcept nogil:
    """Keep the results of the misses, now that they are known, and answer their repeats."""
    cdef const Query* query
    cdef size_t i, count = 0, size = 0, start
    cdef uint8_t* store
    for i in range(misses.repeat_count):
        misses.repeats[i].value[0] = misses.repeats[i].twin[0]
    for i in range(misses.count):
        query = misses.items[i]
        if query.cached:
            count += 1
            size += stored_size(count_of(query.value), query.tail)
    if not count:
        return
    atomic_add(&table.used, count)
    start = atomic_add(&table.store_used, size)
    if start + size > table.store_size:
        return
    store = table.store + start
    for i in range(misses.count):
        query = misses.items[i]
        if query.cached:
            store = put(table, query.head, query.tail, query.value[0], query.text, store)


cdef inline size_t bytes_of(size_t size) noexcept nogil:
    return size * (sizeof(Entry) + STORE_PER_ENTRY)


cdef Table* new_table(size_t size) except NULL nogil:
    # One block holds the entries, room for the last probes, the table itself and the store.
    cdef Entry* entries = <Entry*>allocate_table(bytes_of(size))
    cdef Table* table = <Table*>(entries + size + PROBES)
    table.entries, table.size, table.users = entries, size, 1
    # A crowded table is slower, but not as slow as one that has just been emptied.
    table.most_used = size * (7 if bytes_of(2 * size) > budget else 5) // 8
    table.shift = 64
    while size > 2:
        size //= 2
        table.shift -= 1
    table.store = <uint8_t*>(table + 1) + PADDING
    table.store_size = <uint8_t*>entries + bytes_of(table.size) - table.store - PADDING
    return table


cdef void copy_entries(const Table* old, Table* table) noexcept nogil:
    cdef uint8_t* store = table.store
    cdef const Entry* entry
    cdef uint64_t tail
    cdef size_t i
    for i in range(old.size + PROBES):
        entry = old.entries + i
        tail = atomic_load(&entry.tail)
        if tail and tail != CLAIMED:
            store = put(table, entry.head, tail, entry.value, long_key(&entry.value), store)
            table.used += 1
    table.store_used = store - table.store


cdef void release(Table* table) noexcept nogil:
    if table and atomic_add(&table.users, <uint64_t>-1) == 1:
        free_table(table.entries)


@cython.final
cdef class Cache:
    def __cinit__(self, size_t expected_entries=0):
        self.first_size = FIRST_SIZE
        while self.first_size < 2 * expected_entries:
            self.first_size *= 2

    def __dealloc__(self):
        release(<Table*><uintptr_t>self.current)

    cdef Table* refresh(self, Table** held) except NULL nogil:
        """Make `held`, which the caller must release in the end, the newest table."""
        cdef Table* old = held[0]
        if old and (is_full(old) or bytes_of(old.size) > budget) and try_lock(&old.replacing):
            self.replace(old)
        elif not atomic_load(&self.current):
            self.replace(NULL)
        if <uintptr_t>old != atomic_load(&self.current):
            lock(&self.guard)
            held[0] = <Table*><uintptr_t>self.current
            atomic_add(&held[0].users, 1)
            unlock(&self.guard)
            release(old)
        return held[0]

    cdef int replace(self, Table* old) except -1 nogil:
        cdef size_t size = self.first_size
        if old:
            # Moving entries costs more than empty memory does, while the table is small.
            size = old.size * (32 if old.size == FIRST_SIZE else 2)
        while bytes_of(size) > budget:
            size //= 2
        cdef Table* table = new_table(size)
        if old and size > old.size:
            copy_entries(old, table)
        lock(&self.guard)
        cdef bint replaced = atomic_swap_if(&self.current, <uintptr_t>old, <uintptr_t>table)
        unlock(&self.guard)
        release(old if replaced else table)
        return 0

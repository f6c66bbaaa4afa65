"""The memory of a bounded cache from short stretches of text to their ids, shared by all threads.

Entries are appended to a log and never change, so readers take no lock, and frequent words, which
come first, lie close together. A table is an index of the log, and growing replaces only that. A
full log, or the small first one, gives way to an empty one. The last user of each frees it.
"""

import operator

cimport cython
from libc.stdint cimport uint8_t, uintptr_t
from libc.stdlib cimport free

from ctok_core.engine.pool cimport lock, try_lock, unlock
from ctok_core.engine.values cimport count_of
from ctok_core.memory cimport (
    CACHE_LINE,
    PADDING,
    allocate,
    allocate_table,
    free_table,
    table_or_null,
)
from ctok_core.primitives cimport (
    atomic_add,
    atomic_load,
    atomic_load32,
    atomic_store,
    atomic_swap_if,
    highest_bit,
    prefetch,
)


cdef enum:
    # A tokenizer that sees little text takes little memory.
    FIRST_LOG = 1 << 11  # entries; the next log has the full size
    MODEST_LOG = 100_000  # where the full size is refused
    FIRST_INDEX = 1 << 11  # slots
    SECOND_INDEX = 1 << 16
    SMALLEST_BUDGET = 1 << 20
    MOST_BYTES = 1 << 30  # whatever the budget, since a slot has 32 bits
    LINKED_AT_ONCE = 64

cdef size_t budget = 64 << 20


def cache_budget():
    """Return the most bytes that one tokenizer's word cache may take."""
    return budget


def set_cache_budget(size):
    """Set the most bytes that one tokenizer's word cache may take, over all its threads."""
    global budget
    if operator.index(size) < SMALLEST_BUDGET:
        raise ValueError(f"the cache budget is {size} bytes; give it at least {SMALLEST_BUDGET}")
    budget = min(size, 1 << 36)


cdef inline size_t largest_log() noexcept nogil:
    """The log may take seven eighths of the budget, and the index the rest."""
    return min(budget, <size_t>MOST_BYTES) // 8 * 7 // sizeof(Entry)


cdef inline size_t largest_index() noexcept nogil:
    return <size_t>1 << highest_bit(min(budget, <size_t>MOST_BYTES) // 8 // sizeof(uint32_t))


cdef inline size_t index_for(size_t keys) noexcept nogil:
    """Return the size of an index that these keys fill less than half, if the budget allows."""
    return min(<size_t>2 << highest_bit(2 * keys | 1), largest_index())


cdef inline size_t key_count(const Log* log) noexcept nogil:
    return atomic_load(&log.filled) >> 32


cdef inline bint is_full(const Log* log, size_t index_size) noexcept nogil:
    return <uint32_t>atomic_load(&log.filled) > log.size or key_count(log) > index_size // 4 * 3


cdef size_t reserve(Table* table, uint64_t keys, size_t size) noexcept nogil:
    """Return the place of some room in the log, or 0 if there is none."""
    if is_full(table.log, table.size):
        return 0
    size = min(size, table.log.size)
    cdef size_t place = <uint32_t>atomic_add(&table.log.filled, keys << 32 | size)
    return place if place + size <= table.log.size else 0


cdef Log* new_log(size_t size) except NULL nogil:
    """Only the pages that are written cost memory. Where address space is short, take less."""
    cdef size_t extra = CACHE_LINE + PADDING
    cdef Log* log = <Log*>table_or_null(size * sizeof(Entry) + extra)
    if not log:
        size = min(size, <size_t>MODEST_LOG)
        log = <Log*>allocate_table(size * sizeof(Entry) + extra)
    log.entries, log.size, log.filled = <Entry*>(<uint8_t*>log + CACHE_LINE), size, 1
    return log


cdef size_t link_in_order(const Index* index, size_t end) noexcept nogil:
    """Link a log's entries, so that the oldest get the best slots.

    Return the place of the first that is not finished, whose extent is not yet known.
    """
    cdef uint64_t[LINKED_AT_ONCE] hashes
    cdef uint32_t[LINKED_AT_ONCE] places
    cdef const Entry* entry
    cdef size_t i, place = 1, count = LINKED_AT_ONCE
    while count == LINKED_AT_ONCE:
        count = 0
        while count < LINKED_AT_ONCE and place < end and atomic_load(&index.entries[place].tail):
            entry = index.entries + place
            hashes[count], places[count] = hash_key(entry.head, entry.tail), place
            prefetch(slot_at(index, hashes[count], 0))
            place += extent(entry.tail, count_of(&entry.value))
            count += 1
        for i in range(count):
            link(index, hashes[i], places[i])
    return place


cdef void link_all(const Index* index, const Table* old) noexcept nogil:
    """If another thread has stalled in an entry, the old index leads to those after it."""
    cdef size_t i, place, reserved = <uint32_t>atomic_load(&old.log.filled)
    cdef size_t unfinished = link_in_order(index, old.log.size)
    for i in range(old.size if unfinished < reserved else 0):
        place = atomic_load32(old.index.slots + i) & index.place_mask
        if place >= unfinished:
            link(index, hash_key(index.entries[place].head, index.entries[place].tail), place)


cdef int fill_table(Table* table, const Table* old) except -1 nogil:
    """Give a table of some size its index, and the old table's log if that can go on."""
    if old and FIRST_LOG < old.log.size <= largest_log() and not is_full(old.log, table.size):
        table.log = old.log
    else:
        table.log = new_log(largest_log() if table.size > FIRST_INDEX else FIRST_LOG)
    atomic_add(&table.log.users, 1)
    table.index.slots = <uint32_t*>allocate_table(table.size * sizeof(uint32_t))
    table.index.shift = 64 - highest_bit(table.size)
    table.index.place_mask = (2U << highest_bit(table.log.size - 1)) - 1
    table.index.entries = table.log.entries
    if old and table.log == old.log:
        link_all(&table.index, old)
    return 0


cdef void release(Table* table) noexcept nogil:
    if table and atomic_add(&table.users, <uint64_t>-1) == 1:
        if table.log and atomic_add(&table.log.users, <uint64_t>-1) == 1:
            free_table(table.log)
        free_table(table.index.slots)
        free(table)


cdef inline bint is_outgrown(const Table* table, size_t expected_keys) noexcept nogil:
    return (
        is_full(table.log, table.size)
        or table.size < index_for(max(key_count(table.log), expected_keys))
        or table.log.size > largest_log()
    )


@cython.final
cdef class Cache:
    def __dealloc__(self):
        release(<Table*><uintptr_t>self.current)

    cdef void expect(self, size_t keys) noexcept nogil:
        """Have the index grow for so many keys in one step, since each step reads the whole log."""
        if keys > atomic_load(&self.expected_keys):
            atomic_store(&self.expected_keys, keys)

    cdef Table* refresh(self, Table** held) except NULL nogil:
        """Make `held`, which the caller must release in the end, the newest table."""
        cdef Table* old = held[0]
        if old and is_outgrown(old, atomic_load(&self.expected_keys)) and try_lock(&old.replacing):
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
        cdef size_t size = max(index_for(atomic_load(&self.expected_keys)), <size_t>FIRST_INDEX)
        if old:
            size = max(size, index_for(key_count(old.log)), old.size, <size_t>SECOND_INDEX)
            size = min(size, largest_index())
        cdef Table* table = <Table*>allocate(1, sizeof(Table))
        table.users, table.size = 1, size
        try:
            fill_table(table, old)
            lock(&self.guard)
            if atomic_swap_if(&self.current, <uintptr_t>old, <uintptr_t>table):
                table = old
            unlock(&self.guard)
        finally:
            if old and atomic_load(&self.current) == <uintptr_t>old:
                unlock(&old.replacing)  # memory ran out, and a later call may try again
            release(table)  # whichever is not current
        return 0

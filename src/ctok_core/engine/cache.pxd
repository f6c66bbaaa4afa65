cimport cython
from libc.stdint cimport uint8_t, uint32_t, uint64_t, uintptr_t
from libc.string cimport memcpy

from ctok_core.memory cimport Arena
from ctok_core.primitives cimport atomic_load, load64


cdef enum:
    SHORT_KEY = 15  # bytes that an entry holds itself
    LONG_KEY = 128
    INLINE = 4  # numbers that a value holds itself
    SPILLED = 0xFF
    AT_ONCE = 256  # stretches whose cache lines are asked for before any is read


cdef struct Value:
    # Up to four numbers, the last below 2^24, with their count in the top byte. If that byte is
    # SPILLED, `low` points to the numbers, which are padded, and `high` has their count.
    uint64_t low
    uint64_t high


cdef struct Entry:
    uint64_t head  # a short key's first bytes, or a long key's hash
    uint64_t tail  # the other bytes, the size and the tag; written last, and 0 until then
    Value value


cdef struct Table:
    Entry* entries  # two in each cache line
    int shift  # from a hash to a line
    size_t size  # in entries
    size_t most_used
    uint8_t* store  # spilled numbers, each followed by its key if that is long
    size_t store_size
    uint64_t used  # entries
    uint64_t store_used
    uint64_t users
    uint64_t replacing  # a lock


cdef struct Query:
    const uint8_t* text  # padded
    uint32_t size
    uint8_t tag  # below 16; results for one text with different tags are kept apart
    bint cached  # whether it is worth keeping
    Value* value  # where the result goes
    uint64_t head, tail, hash
    const Value* twin  # the result of an equal query


cdef struct Misses:
    Query** items  # each distinct query that the cache cannot answer
    size_t count
    Query** repeats  # the others
    size_t repeat_count


@cython.final
cdef class Cache:
    cdef uint64_t current  # a Table*, or 0 before the first use
    cdef uint64_t guard
    cdef size_t first_size

    cdef Table* refresh(self, Table** held) except NULL nogil
    cdef int replace(self, Table* old) except -1 nogil


cdef void release(Table* table) noexcept nogil
cdef void aim(
    const Table* table,
    const uint8_t* text,
    const uint32_t* cuts,
    size_t count,
    uint64_t tag,
    Value* values,
    const Entry** lines,
) noexcept nogil
cdef int recall(
    const Table* table, Query* queries, size_t count, Misses* misses, Arena* arena
) except -1 nogil
cdef void remember(Table* table, const Misses* misses) noexcept nogil


cdef inline uint32_t* probe(
    const Entry** lines, Value* values, size_t first, size_t end, uint32_t* missed
) noexcept nogil:
    """Try the lines that aim() chose, without a branch. List the misses, and return their end."""
    cdef const Entry* entry
    cdef Value key
    cdef uint64_t wrong
    cdef size_t i
    for i in range(first, end):
        key, entry = values[i], lines[i - first]
        entry += entry.head != key.low
        wrong = atomic_load(&entry.tail) ^ key.high
        wrong |= entry.head ^ key.low
        values[i] = entry.value
        missed[0] = i
        missed += wrong != 0
    return missed


cdef inline bint is_worth_keeping(const uint8_t* text, uint32_t size) noexcept nogil:
    """Scripts without spaces, from U+3000 on, make long keys that hardly ever come again."""
    return size <= SHORT_KEY or (size <= LONG_KEY and text[size - 3] < 0xE3)


cdef inline Value spilled(const uint32_t* numbers, size_t count) noexcept nogil:
    return Value(<uintptr_t>numbers, <uint64_t>SPILLED << 56 | count)


cdef inline Value value_of(const uint32_t* numbers, size_t count) noexcept nogil:
    """Wrap padded numbers, which must outlive the value if there are more than four."""
    if count > INLINE:
        return spilled(numbers, count)
    return Value(load64(numbers), load64(numbers + 2) << 8 >> 8 | <uint64_t>count << 56)


cdef inline bint is_spilled(const Value* value) noexcept nogil:
    return value.high >> 56 == SPILLED


cdef inline size_t count_of(const Value* value) noexcept nogil:
    return value.high << 8 >> 8 if is_spilled(value) else value.high >> 56


cdef inline uint32_t* unpack(const Value* value, uint32_t* out) noexcept nogil:
    """Write the numbers to padded memory, and return their end."""
    cdef size_t count = value.high >> 56
    if count != SPILLED:
        memcpy(out, value, sizeof(Value))
        (<uint8_t*>out)[sizeof(Value) - 1] = 0
        return out + count
    count = count_of(value)
    if count <= 16:  # a fixed size spares a call
        memcpy(out, <void*><uintptr_t>value.low, 64)
    else:
        memcpy(out, <void*><uintptr_t>value.low, count * sizeof(uint32_t))
    return out + count

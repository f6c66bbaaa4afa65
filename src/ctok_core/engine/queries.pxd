from libc.stdint cimport uint8_t, uint32_t, uint64_t

from ctok_core.engine.cache cimport Entry, Table
from ctok_core.engine.values cimport Value
from ctok_core.memory cimport Arena


cdef enum:
    SHORT_KEY = 15  # bytes that an entry holds itself
    LONG_KEY = 128
    AT_ONCE = 256  # stretches whose memory is asked for before any is read


cdef struct Query:
    const uint8_t* text  # padded
    uint32_t size
    uint8_t tag  # below 16; results for one text with different tags are kept apart
    bint cached  # whether it is worth keeping
    Value* value  # where the result goes
    uint64_t head, tail, hash
    const Entry* likely  # the first entry that may be its own
    const Value* twin  # the result of an equal query


cdef struct Misses:
    Query** items  # each distinct query that the cache cannot answer
    size_t count
    Query** repeats  # the others
    size_t repeat_count


cdef void aim(
    const Table* table,
    const uint8_t* text,
    const uint32_t* cuts,
    size_t count,
    uint64_t tag,
    Value* values,
    uint64_t* hashes,
) noexcept nogil
cdef void locate(
    const Table* table, const uint64_t* hashes, size_t count, const Entry** likely
) noexcept nogil
cdef int recall(
    const Table* table, Query* queries, size_t count, Misses* misses, Arena* arena
) except -1 nogil
cdef void remember(Table* table, const Misses* misses) noexcept nogil


cdef inline uint32_t* probe(
    const Entry** likely, Value* values, size_t first, size_t end, uint32_t* missed
) noexcept nogil:
    """Try what locate() found, without a branch. List the misses, and return their end."""
    cdef const Entry* entry
    cdef uint64_t wrong
    cdef size_t i
    for i in range(first, end):
        entry = likely[i - first]
        wrong = entry.head ^ values[i].low | entry.tail ^ values[i].high
        values[i] = entry.value
        missed[0] = i
        missed += wrong != 0
    return missed


cdef inline bint is_phrase(const uint8_t* text, uint32_t size) noexcept nogil:
    """Guess whether it is several words of a script without spaces, from U+3000 on."""
    return size > 6 and text[size - 3] >= 0xE3


cdef inline bint is_worth_keeping(const uint8_t* text, uint32_t size) noexcept nogil:
    """Long phrases hardly ever come again."""
    return size <= SHORT_KEY or (size <= LONG_KEY and not is_phrase(text, size))

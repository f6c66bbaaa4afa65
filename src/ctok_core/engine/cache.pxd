cimport cython
from libc.stdint cimport uint32_t, uint64_t

from ctok_core.engine.values cimport INLINE, Value
from ctok_core.memory cimport HUGE_PAGE
from ctok_core.primitives cimport atomic_load, atomic_load32, atomic_store32


cdef enum:
    PROBES = 32  # slots that a key may take


cdef struct Entry:
    # In the log, a long key's text follows it, and then any spilled numbers.
    uint64_t head  # a short key's first bytes, or a long key's hash
    uint64_t tail  # the other bytes, the size and the tag; written last, and 0 until then
    Value value


cdef struct Log:
    # Entries in the order of their arrival. Places and sizes in it are counted in entries.
    Entry* entries  # the first stays all zeros, and stands for none
    size_t size
    uint64_t filled  # the number of keys in the high half, and the room they take in the low
    uint64_t users


cdef struct Index:
    uint32_t* slots  # each 0, or some bits of a key's hash above the place of its entry
    int shift  # from a hash to its first slot
    uint32_t place_mask
    Entry* entries


cdef struct Table:
    Index index
    Log* log
    size_t size  # in slots
    uint64_t users
    uint64_t replacing  # a lock, which the thread that replaces the table keeps for good


@cython.final
cdef class Cache:
    cdef uint64_t current  # a Table*, or 0 before the first use
    cdef uint64_t guard
    cdef uint64_t expected_keys

    cdef void expect(self, size_t keys) noexcept nogil
    cdef Table* refresh(self, Table** held) except NULL nogil
    cdef int replace(self, Table* old) except -1 nogil


cdef void release(Table* table) noexcept nogil
cdef size_t reserve(Table* table, uint64_t keys, size_t size) noexcept nogil


cdef inline size_t footprint(const Table* table) noexcept nogil:
    """Return a number that changes when the cache takes fresh memory, which takes long."""
    if not table:
        return 0
    return table.size + <uint32_t>atomic_load(&table.log.filled) * sizeof(Entry) // HUGE_PAGE


cdef inline uint64_t hash_key(uint64_t head, uint64_t tail) noexcept nogil:
    return head * 0x9E3779B97F4A7C15ULL + tail * 0xD6E8FEB86659FD93ULL


cdef inline size_t key_bytes(uint64_t tail) noexcept nogil:
    """Return the room for a key's text after its entry. Only a short key sets the top bit."""
    return 0 if tail >> 63 else <uint32_t>tail + 3 & ~3


cdef inline size_t extent(uint64_t tail, size_t count) noexcept nogil:
    """Return the room that a key with this many numbers takes in the log."""
    cdef size_t extra = key_bytes(tail) + (count * sizeof(uint32_t) if count > INLINE else 0)
    return 1 + (extra + sizeof(Entry) - 1) // sizeof(Entry)


cdef inline uint32_t* slot_at(const Index* index, uint64_t hashed, size_t attempt) noexcept nogil:
    """Stepping by XOR stays in one cache line for long, and never runs off the end."""
    return index.slots + (hashed >> index.shift ^ attempt)


cdef inline bint may_hold(const Index* index, uint32_t slot, uint64_t hashed) noexcept nogil:
    return slot ^ <uint32_t>hashed <= index.place_mask


cdef inline Entry* entry_in(const Index* index, uint32_t slot) noexcept nogil:
    return index.entries + (slot & index.place_mask)


cdef inline void link(const Index* index, uint64_t hashed, size_t place) noexcept nogil:
    """Give a finished entry a free slot. If two threads take the same one, an entry is lost."""
    cdef uint32_t* slot
    cdef size_t attempt
    for attempt in range(PROBES):
        slot = slot_at(index, hashed, attempt)
        if not atomic_load32(slot):
            atomic_store32(slot, <uint32_t>hashed & ~index.place_mask | place)
            break

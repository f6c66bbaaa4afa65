"""The result of a stretch of text: a few numbers held in place, or a pointer to more."""

from libc.stdint cimport uint8_t, uint32_t, uint64_t, uintptr_t
from libc.string cimport memcpy

from ctok_core.primitives cimport load64


cdef enum:
    INLINE = 4  # numbers that a value holds itself
    SPILLED = 0xFF


cdef struct Value:
    # Up to four numbers, the last below 2^24, with their count in the top byte. If that byte is
    # SPILLED, `low` points to the numbers, which are padded, and `high` has their count.
    uint64_t low
    uint64_t high


cdef inline Value value_of(const uint32_t* numbers, size_t count) noexcept nogil:
    """Wrap padded numbers, which must outlive the value if there are more than four."""
    if count > INLINE:
        return Value(<uintptr_t>numbers, <uint64_t>SPILLED << 56 | count)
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

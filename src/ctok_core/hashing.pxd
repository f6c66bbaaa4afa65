"""Hashing of byte strings."""

from libc.stdint cimport uint8_t, uint64_t

from ctok_core.primitives cimport load32, load64


cdef inline uint64_t mix(uint64_t value) noexcept nogil:
    value *= 0x9E3779B97F4A7C15ULL
    return value ^ value >> 32


cdef inline uint64_t hash_bytes(const uint8_t* text, size_t size, uint64_t seed) noexcept nogil:
    """Hash without reading past the end. Give a secret seed where others choose the text."""
    cdef uint64_t state = seed + size * 0xC2B2AE3D27D4EB4FULL, last = 0
    cdef size_t at = 0
    if size >= 8:
        while at + 8 < size:
            state = mix(mix(state ^ load64(text + at)))
            at += 8
        last = load64(text + size - 8)
    elif size >= 4:
        last = load32(text) | <uint64_t>load32(text + size - 4) << 32
    elif size:
        last = text[0] | text[size >> 1] << 8 | text[size - 1] << 16
    return mix(mix(state ^ last))

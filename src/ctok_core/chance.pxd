"""Seeded random numbers, the same on every platform. The generator is SplitMix64."""

from libc.stdint cimport uint64_t


cdef inline uint64_t scramble(uint64_t value) noexcept nogil:
    value = (value ^ value >> 30) * 0xBF58476D1CE4E5B9ULL
    value = (value ^ value >> 27) * 0x94D049BB133111EBULL
    return value ^ value >> 31


cdef inline double draw(uint64_t* state) noexcept nogil:
    """Return a number from 0 up to but excluding 1."""
    state[0] += 0x9E3779B97F4A7C15ULL
    return (scramble(state[0]) >> 11) * 2.0**-53

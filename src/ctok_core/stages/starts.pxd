"""Skips the text where nothing that a stage looks for can start."""

from libc.stdint cimport UINT64_MAX, uint8_t, uint32_t, uint64_t
from libc.string cimport memchr


cdef struct Starts:
    # All zeros is an empty set.
    uint64_t[256] seconds  # by first byte: a bit for the low six bits of each second byte
    uint32_t first_count
    uint8_t first  # the latest one added


cdef inline void add_start(Starts* starts, const uint8_t* text, size_t known_bytes) noexcept nogil:
    starts.first_count += not starts.seconds[text[0]]
    starts.seconds[text[0]] |= 1ULL << (text[1] & 63) if known_bytes > 1 else UINT64_MAX
    starts.first = text[0]


cdef inline bint may_start(const Starts* starts, const uint8_t* text) noexcept nogil:
    return starts.seconds[text[0]] >> (text[1] & 63) & 1


cdef inline size_t next_start(
    const Starts* starts, const uint8_t* text, size_t at, size_t size
) noexcept nogil:
    """Return the first possible start from `at` in a padded text, or else its size."""
    cdef const uint8_t* found
    if starts.first_count == 1:
        found = <const uint8_t*>memchr(text + at, starts.first, size - at)
        return found - text if found else size
    while at < size and not may_start(starts, text + at):
        at += 1
    return at

"""Tests UTF-8 in loops without branches, which are written for the compiler to vectorise."""

from libc.stdint cimport int8_t, uint8_t, uint64_t

from ctok_core.primitives cimport load64


cdef enum:
    BLOCK = 32  # bytes that are tested together
    SPAN = 7 * BLOCK  # few enough to count in one byte


cdef struct Survey:
    size_t length  # in characters
    uint8_t highest  # byte, or 0 if all are ASCII
    bint surely_valid  # characters of four bytes are left to text.valid_prefix


cdef inline bint is_ascii(const uint8_t* block) noexcept nogil:
    cdef uint64_t bits = load64(block) | load64(block + 8) | load64(block + 16) | load64(block + 24)
    return not bits & 0x8080808080808080ULL


cdef inline uint8_t mask(bint condition) noexcept nogil:
    return -<int8_t>condition


cdef inline uint8_t continues(uint8_t byte) noexcept nogil:
    return mask(<int8_t>byte < -64)


cdef inline uint8_t misplaced(uint8_t lead, uint8_t second, uint8_t third) noexcept nogil:
    """Test that `third` continues a character exactly when it should, for up to three bytes."""
    return continues(third) ^ (mask(second >= 0xC0) | mask(lead >= 0xE0))


cdef inline Survey survey(const uint8_t* text, size_t size) noexcept nogil:
    """Measure and validate text that a block of zeros and two more follow."""
    cdef size_t i, span, at = 0, continuations = 0
    cdef uint8_t lead, found, highest = 0
    cdef uint8_t errors = misplaced(0, 0, text[0]) | misplaced(0, text[0], text[1])
    while at < size:
        if is_ascii(text + at):
            at += BLOCK - 2  # The last two help to test the bytes after them.
            continue
        span = min(size - at + BLOCK - 1, <size_t>SPAN) // BLOCK * BLOCK
        found = 0
        for i in range(at, at + span):
            lead = text[i]
            found -= continues(lead)
            highest = max(highest, lead)
            errors |= misplaced(lead, text[i + 1], text[i + 2])
            # Overlong forms and surrogates: C0, C1, E0 before 80 to 9F, and ED before the rest.
            errors |= mask(<uint8_t>(lead & 0xFE) == 0xC0)
            errors |= mask(lead == <uint8_t>(0xE0 | 0x0D & mask(<int8_t>text[i + 1] >= -96)))
        continuations += found
        at += span
    return Survey(size - continuations, highest, not errors and highest < 0xF0)

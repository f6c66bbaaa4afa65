"""Reading and writing single characters of valid UTF-8."""

from libc.stdint cimport uint8_t, uint32_t


cdef inline bint is_continuation(uint8_t byte) noexcept nogil:
    return byte & 0xC0 == 0x80


cdef inline uint32_t char_size(uint8_t lead) noexcept nogil:
    cdef const uint8_t* by_top_bits = b"\1\1\1\1\1\1\1\1\1\1\1\1\2\2\3\4"
    return by_top_bits[lead >> 4]


cdef inline uint32_t read_char(const uint8_t* text, uint32_t* code) noexcept nogil:
    """Store the code point that starts at `text`, and return its size in bytes."""
    cdef uint32_t lead = text[0]
    if lead < 0x80:
        code[0] = lead
        return 1
    if lead < 0xE0:
        code[0] = (lead & 0x1F) << 6 | text[1] & 0x3F
        return 2
    if lead < 0xF0:
        code[0] = (((lead << 6) + text[1] << 6) + text[2] - 0xE2080) & 0xFFFF
        return 3
    code[0] = (lead & 7) << 18 | (text[1] & 0x3F) << 12 | (text[2] & 0x3F) << 6 | text[3] & 0x3F
    return 4


cdef inline uint32_t previous_char(const uint8_t* text, uint32_t position) noexcept nogil:
    """Return where the character before `position` starts."""
    position -= 1
    while position and is_continuation(text[position]):
        position -= 1
    return position


cdef inline uint32_t write_char(uint8_t* text, uint32_t code) noexcept nogil:
    """Write a code point, and return its size in bytes."""
    if code < 0x80:
        text[0] = code
        return 1
    if code < 0x800:
        text[0] = 0xC0 | code >> 6
        text[1] = 0x80 | code & 0x3F
        return 2
    if code < 0x10000:
        text[0] = 0xE0 | code >> 12
        text[1] = 0x80 | code >> 6 & 0x3F
        text[2] = 0x80 | code & 0x3F
        return 3
    text[0] = 0xF0 | code >> 18
    text[1] = 0x80 | code >> 12 & 0x3F
    text[2] = 0x80 | code >> 6 & 0x3F
    text[3] = 0x80 | code & 0x3F
    return 4


cdef inline size_t count_chars(const uint8_t* text, size_t size) noexcept nogil:
    cdef size_t i, count = 0
    for i in range(size):
        count += not is_continuation(text[i])
    return count

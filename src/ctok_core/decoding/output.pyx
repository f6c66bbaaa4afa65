"""Collects decoded bytes and makes a str of them.

Python's own UTF-8 decoder branches on every character and copies the text each time it meets a
wider one. These loops have no such branches, and are written for the compiler to vectorise.
"""

from cpython.unicode cimport PyUnicode_DATA, PyUnicode_New
from libc.stdint cimport int8_t, uint16_t, uint32_t, uint64_t
from libc.string cimport memset

from ctok_core.memory cimport reallocate
from ctok_core.primitives cimport load64
from ctok_core.text cimport valid_prefix
from ctok_core.utf8 cimport char_size, is_continuation, read_char


ctypedef fused Unit:
    uint8_t
    uint16_t
    uint32_t

cdef enum:
    BLOCK = 32  # bytes that are tested and converted together


cdef struct Survey:
    size_t length  # in characters
    uint8_t highest  # byte, or 0 if all are ASCII
    bint valid


cdef int grow(Buffer* buffer, size_t extra) except -1 nogil:
    cdef size_t capacity = max(2 * buffer.capacity, buffer.size + extra)
    if buffer.data == buffer.local:
        buffer.data = <uint8_t*>reallocate(NULL, capacity + PADDING, 1)
        memcpy(buffer.data, buffer.local, buffer.size)
    else:
        buffer.data = <uint8_t*>reallocate(buffer.data, capacity + PADDING, 1)
    buffer.capacity = capacity
    return 0


cdef size_t broken_size(const uint8_t* text, size_t size) noexcept nogil:
    """Return how many of these bytes could begin a character, or 0 if not even the first."""
    cdef uint8_t lead = text[0]
    cdef uint8_t lowest = 0xA0 if lead == 0xE0 else 0x90 if lead == 0xF0 else 0x80
    cdef uint8_t highest = 0x9F if lead == 0xED else 0x8F if lead == 0xF4 else 0xBF
    if not 0xC2 <= lead <= 0xF4:
        return 0
    if size < 2 or not lowest <= text[1] <= highest:
        return 1
    return 3 if size > 2 and is_continuation(text[2]) else 2


cdef size_t unfinished_size(const uint8_t* text, size_t size) noexcept nogil:
    """Return how many bytes at the end begin a character that more bytes could finish."""
    cdef size_t tail
    for tail in range(1, min(size, <size_t>3) + 1):
        if not is_continuation(text[size - tail]):
            if tail < char_size(text[size - tail]) and tail == broken_size(text + size - tail, tail):
                return tail
            break
    return 0


cdef int repair(Buffer* buffer, bint each_byte) except -1 nogil:
    """Put U+FFFD for each invalid byte, or for each broken character as Python does."""
    cdef Buffer broken
    cdef size_t at, valid
    memset(buffer.data + buffer.size, 0, PADDING)
    at = valid_prefix(buffer.data, buffer.size)
    if at == buffer.size:
        return 0
    open_buffer(&broken)
    try:
        append(&broken, buffer.data + at, buffer.size - at)
        memset(broken.data + broken.size, 0, PADDING)
        buffer.size, at = at, 0
        while at < broken.size:
            append(buffer, b"\xef\xbf\xbd", 3)
            at += 1 if each_byte else broken_size(broken.data + at, broken.size - at) or 1
            valid = valid_prefix(broken.data + at, broken.size - at)
            append(buffer, broken.data + at, valid)
            at += valid
    finally:
        close_buffer(&broken)
    return 0


cdef inline bint is_ascii(const uint8_t* block) noexcept nogil:
    cdef uint64_t bits = load64(block) | load64(block + 8) | load64(block + 16) | load64(block + 24)
    return not bits & 0x8080808080808080ULL


cdef inline uint8_t mask(bint condition) noexcept nogil:
    return 0xFF if condition else 0


cdef inline uint8_t continues(uint8_t byte) noexcept nogil:
    return mask(<int8_t>byte < -64)


cdef Survey survey(const uint8_t* text, size_t size) noexcept nogil:
    """Measure and validate text that zeros follow."""
    cdef const uint8_t* end = text + size
    cdef size_t i, continuations = 0, announced = 0
    cdef uint8_t lead, two, three, four, low, found, wanted, errors = 0, highest = 0
    while text < end:
        if not is_ascii(text):
            found = wanted = 0
            for i in range(BLOCK):
                lead = text[i]
                two, three, four = mask(lead >= 0xC0), mask(lead >= 0xE0), mask(lead >= 0xF0)
                found -= continues(lead)
                wanted -= <uint8_t>(two + three + four)
                highest = max(highest, lead)
                errors |= two & ~continues(text[i + 1]) | three & ~continues(text[i + 2])
                errors |= four & ~continues(text[i + 3]) | mask(<uint8_t>(lead & 0xFE) == 0xC0)
                # Overlong forms, surrogates, and code points past the last.
                low = mask(text[i + 1] < 0xA0)
                errors |= mask(lead == 0xE0) & low | mask(lead == 0xED) & ~low
                low = mask(text[i + 1] < 0x90)
                errors |= mask(lead == 0xF0) & low | mask(lead == 0xF4) & ~low
            continuations += found
            announced += wanted
        text += BLOCK
    cdef bint valid = not errors and highest <= 0xF4 and continuations == announced
    return Survey(size - continuations, highest, valid)


cdef inline void read_block(const uint8_t* text, uint16_t* codes, uint8_t* starts) noexcept nogil:
    """Read a character of up to three bytes at every position, and note where one starts."""
    cdef uint16_t lead, two, three
    cdef size_t i
    for i in range(BLOCK):
        lead = text[i]
        two = lead << 6 ^ text[i + 1] ^ 0x3080  # the constants cancel the bytes' marker bits
        three = two << 6 ^ text[i + 2] ^ 0x0080
        two = three if lead >= 0xE0 else two
        codes[i] = two if lead >= 0x80 else lead
        starts[i] = <int8_t>text[i] >= -64


cdef void write_units(const uint8_t* text, size_t size, Unit* out) noexcept nogil:
    """Convert valid text, and write the terminating zero."""
    cdef const uint8_t* end = text + size
    cdef uint16_t[BLOCK] codes
    cdef uint8_t[BLOCK] starts, block
    cdef uint32_t code = 0
    cdef size_t i
    while end - text >= BLOCK:
        if is_ascii(text):
            memcpy(block, text, BLOCK)
            for i in range(BLOCK):
                out[i] = block[i]
            out += BLOCK
        else:
            read_block(text, codes, starts)
            for i in range(BLOCK):  # What a continuation byte writes, the next character replaces.
                out[0] = <Unit>codes[i]
                if Unit is uint32_t and text[i] >= 0xF0:
                    read_char(text + i, <uint32_t*>out)
                out += starts[i]
        text += BLOCK
    while is_continuation(text[0]):
        text += 1
    while text < end:
        text += read_char(text, &code)
        out[0] = <Unit>code
        out += 1
    out[0] = 0


cdef str to_str(Buffer* buffer, bint each_byte):
    """Return the text, repaired if need be."""
    memset(buffer.data + buffer.size, 0, PADDING)
    cdef Survey found = survey(buffer.data, buffer.size)
    if not found.valid:
        repair(buffer, each_byte)
        return to_str(buffer, each_byte)
    if found.highest < 0x80:
        text = PyUnicode_New(found.length, 0x7F)
        memcpy(PyUnicode_DATA(text), buffer.data, buffer.size)
    elif found.highest < 0xC4:
        text = PyUnicode_New(found.length, 0xFF)
        write_units(buffer.data, buffer.size, <uint8_t*>PyUnicode_DATA(text))
    elif found.highest < 0xF0:
        text = PyUnicode_New(found.length, 0xFFFF)
        write_units(buffer.data, buffer.size, <uint16_t*>PyUnicode_DATA(text))
    else:
        text = PyUnicode_New(found.length, 0x10FFFF)
        write_units(buffer.data, buffer.size, <uint32_t*>PyUnicode_DATA(text))
    return <str>text

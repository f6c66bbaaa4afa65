"""Collects decoded bytes and makes a str of them.

Python's own UTF-8 decoder branches on every character and copies the text each time it meets a
wider one. These loops have no such branches, and are written for the compiler to vectorise.
"""

from cpython.unicode cimport PyUnicode_DATA, PyUnicode_New
from libc.stdint cimport int16_t, uint16_t, uint32_t
from libc.string cimport memset

from ctok_core.memory cimport reallocate
from ctok_core.text cimport valid_prefix
from ctok_core.utf8 cimport char_size, is_continuation, read_char
from ctok_core.validation cimport BLOCK, Survey, is_ascii, survey


ctypedef fused Unit:
    uint8_t
    uint16_t
    uint32_t

cdef enum:
    PAIRS = BLOCK >> 1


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
    cdef const uint8_t* lead
    cdef size_t tail
    for tail in range(1, min(size, <size_t>3) + 1):
        lead = text + size - tail
        if not is_continuation(lead[0]):
            return tail if tail < char_size(lead[0]) and tail == broken_size(lead, tail) else 0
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


cdef inline uint16_t code_of(uint16_t lead, uint16_t second, uint16_t third) noexcept nogil:
    """Return the character of up to three bytes that starts at `lead`."""
    cdef uint16_t two = lead << 6 ^ second ^ 0x3080  # The constants cancel the marker bits.
    cdef uint16_t three = two << 6 ^ third ^ 0x80
    two = three if <int16_t>lead >= 0xE0 else two
    return two if <int16_t>lead >= 0x80 else lead


cdef inline Unit* write_block(const uint8_t* text, Unit* out) noexcept nogil:
    """Write the characters of up to three bytes that start in a block, and two stray units."""
    cdef uint16_t[PAIRS] pairs, following, counts
    cdef Unit[BLOCK] units
    cdef uint16_t even, odd, code, next_code, starts
    cdef size_t i
    memcpy(pairs, text, BLOCK)
    memcpy(following, text + 2, BLOCK)
    for i in range(PAIRS):  # Up to two characters start in each pair of bytes.
        even, odd = pairs[i] & 0xFF, pairs[i] >> 8
        code = code_of(even, odd, following[i] & 0xFF)
        next_code = code_of(odd, following[i] & 0xFF, following[i] >> 8)
        starts = <uint16_t>(even & 0xC0) != 0x80
        units[2 * i] = <Unit>(code if starts else next_code)
        units[2 * i + 1] = <Unit>next_code
        counts[i] = starts + (<uint16_t>(odd & 0xC0) != 0x80)
    for i in range(PAIRS):
        memcpy(out, units + 2 * i, 2 * sizeof(Unit))
        out += counts[i]
    return out


cdef inline Unit* write_one_by_one(const uint8_t* text, size_t size, Unit* out) noexcept nogil:
    """Write the characters that start in these bytes."""
    cdef uint32_t code = 0
    cdef size_t at = 0
    while is_continuation(text[at]):
        at += 1
    while at < size:
        at += read_char(text + at, &code)
        out[0] = <Unit>code
        out += 1
    return out


cdef inline bint has_four_bytes(const uint8_t* block) noexcept nogil:
    cdef uint8_t highest = 0
    cdef size_t i
    for i in range(BLOCK):
        highest = max(highest, block[i])
    return highest >= 0xF0


cdef void write_units(const uint8_t* text, size_t size, Unit* out) noexcept nogil:
    """Convert valid text."""
    cdef uint8_t[BLOCK] block
    cdef size_t i
    while size >= BLOCK + 8:  # Two more characters follow, and replace any stray units.
        if is_ascii(text):
            memcpy(block, text, BLOCK)
            for i in range(BLOCK):
                out[i] = block[i]
            out += BLOCK
        elif Unit is uint32_t and has_four_bytes(text):
            out = write_one_by_one(text, BLOCK, out)
        else:
            out = write_block(text, out)
        text += BLOCK
        size -= BLOCK
    write_one_by_one(text, size, out)


cdef str to_str(Buffer* buffer, bint each_byte):
    """Return the text, repaired if need be."""
    memset(buffer.data + buffer.size, 0, PADDING)
    cdef Survey found = survey(buffer.data, buffer.size)
    if not found.surely_valid and valid_prefix(buffer.data, buffer.size) < buffer.size:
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

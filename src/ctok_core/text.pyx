"""Reads a str or a UTF-8 buffer in place and writes valid UTF-8, a stretch at a time.

Asking Python for UTF-8 would need the GIL and leave a copy attached to the caller's string.
A lone surrogate becomes U+FFFD, and a surrogate pair the character that it stands for.
"""

from libc.stdint cimport UINT64_MAX, uint64_t
from libc.string cimport memcpy, memset

from ctok_core.memory cimport arena_take
from ctok_core.pieces cimport MAX_PIECE_SIZE
from ctok_core.primitives cimport load32, load64
from ctok_core.utf8 cimport char_size, is_continuation, write_char
from ctok_core.validation cimport BLOCK, survey
from ctok_core.vocabulary cimport NO_TOKEN


ctypedef fused Unit:
    uint8_t
    uint16_t
    uint32_t

cdef enum:
    GROUP = 16  # units that are tested and converted together


cdef struct Lead:
    # How to spell 64 neighbouring code points, apart from their low six bits.
    uint8_t[2] first_bytes
    uint8_t last_byte
    uint8_t size  # 4, which is wrong, for surrogates

cdef Lead[0x400] leads
cdef uint8_t[4] spelled
cdef uint32_t block, spelled_size
for block in range(0x400):
    spelled_size = write_char(spelled, block << 6)
    memcpy(leads[block].first_bytes, spelled, 2)
    leads[block].last_byte = spelled[spelled_size - 1]
    leads[block].size = 4 if block >> 5 == 0xD800 >> 11 else spelled_size


cdef inline uint64_t bits_above(const Unit* group, uint64_t highest) noexcept nogil:
    """Return nonzero if any unit of a group is above a number of the form 2^k - 1."""
    cdef uint64_t bits = 0, unit = (1ULL << 8 * sizeof(Unit)) - 1
    cdef size_t i
    for i in range(GROUP * sizeof(Unit) // 8):
        bits |= load64(<const uint8_t*>group + 8 * i)
    return bits & UINT64_MAX // unit * (unit & ~highest)


cdef inline uint8_t* write_basic(const Unit* group, uint8_t* out) noexcept nogil:
    """Write a group from the first plane without a branch, or return NULL if it has a surrogate."""
    cdef const Lead* lead
    cdef size_t i, code, size, sizes = 0
    for i in range(GROUP):
        code = group[i]
        lead = leads + (code >> 6)
        size = lead.size
        sizes |= size
        memcpy(out, lead, 2)
        out += size
        (out - 1)[0] = lead.last_byte | code & 0x3F
    if sizes & 4:
        return NULL
    return out


cdef uint8_t* write_one_by_one(
    const Text* text, size_t* position, size_t end, uint8_t* out
) noexcept nogil:
    cdef size_t at = position[0]
    cdef uint32_t code
    while at < end:
        code = unit_at(text, at)
        if code >> 11 == 0xD800 >> 11:
            if is_surrogate_pair(text, at):
                at += 1
                code = 0x10000 + ((code & 0x3FF) << 10 | unit_at(text, at) & 0x3FF)
            else:
                code = 0xFFFD
        out += write_char(out, code)
        at += 1
    position[0] = at
    return out


cdef uint8_t* write_units(
    const Text* text, const Unit* units, size_t at, size_t end, uint8_t* out
) noexcept nogil:
    cdef Unit[GROUP] group
    cdef uint8_t* written
    cdef size_t i
    while at + GROUP <= end:
        if not bits_above(units + at, 0x7F):
            memcpy(group, units + at, sizeof(group))
            for i in range(GROUP):
                out[i] = <uint8_t>group[i]
            written = out + GROUP
        elif bits_above(units + at, 0xFFFF):
            written = NULL
        else:
            written = write_basic(units + at, out)
        if written:
            out, at = written, at + GROUP
        else:
            out = write_one_by_one(text, &at, at + GROUP, out)
    return write_one_by_one(text, &at, end, out)


cdef size_t valid_prefix(const uint8_t* text, size_t size) noexcept nogil:
    """Return how many leading bytes of the padded text are valid UTF-8."""
    cdef size_t at = 0
    cdef uint32_t head, top
    while at < size:
        head = load32(text + at)
        if not head & 0x80:
            at += 1 if load64(text + at) & 0x8080808080808080ULL else 8
            continue
        if head & 0xC0E0 == 0x80C0:
            if not head & 0x1E:
                break
        elif head & 0xC0C0F0 == 0x8080E0:
            top = head & 0x200F  # the code point's top five bits
            if top == 0 or top == 0x200D:
                break
        elif head & 0xC0C0C0F8U == 0x808080F0U:
            top = (head & 7) << 2 | head >> 12 & 3  # the plane
            if top == 0 or top > 16:
                break
        else:
            break
        at += char_size(head & 0xFF)
    return min(at, size)


cdef int refuse_bytes(size_t position) except -1 with gil:
    raise ValueError(f"the text is not valid UTF-8 at byte {position}; decode or repair it first")


cdef int refuse_long_piece() except -1 nogil:
    raise ValueError("the text runs for over 1 GiB without a place to split it; encode it in parts")


cdef size_t boundary_from(const Text* text, size_t at) noexcept nogil:
    """Return the first position from `at` that is not inside a character."""
    cdef size_t limit = min(at + 3, text.length)
    if at >= text.length:
        return text.length
    if text.form == UTF8:
        while at < limit and is_continuation(unit_at(text, at)):
            at += 1
    elif at and is_surrogate_pair(text, at - 1):
        at += 1
    return at


cdef Py_ssize_t write_utf8(
    const Text* text, size_t start, size_t end, uint8_t* out
) except -1 nogil:
    """Write the units between two boundaries to padded memory, and return the size."""
    cdef size_t size = end - start, valid
    if text.form == LATIN1:
        return write_units(text, <const uint8_t*>text.data, start, end, out) - out
    if text.form == UCS2:
        return write_units(text, <const uint16_t*>text.data, start, end, out) - out
    if text.form == UCS4:
        return write_units(text, <const uint32_t*>text.data, start, end, out) - out
    if size:
        memcpy(out, <const uint8_t*>text.data + start, size)
    if text.form == UTF8:
        memset(out + size, 0, BLOCK + 2)
        valid = size if survey(out, size).surely_valid else valid_prefix(out, size)
        if valid < size:
            refuse_bytes(start + valid)
    return size


cdef int read_whole(const Text* text, Piece* piece, Arena* arena) except -1 nogil:
    """Make a whole text into one piece."""
    cdef uint8_t* utf8 = NULL
    cdef size_t size = text.length
    if size <= MAX_PIECE_SIZE:
        utf8 = <uint8_t*>arena_take(arena, size * most_bytes_per_unit(text))
        size = write_utf8(text, 0, size, utf8)
    if size > MAX_PIECE_SIZE:
        refuse_long_piece()
    piece[0] = Piece(utf8, NULL, size, 0, NO_TOKEN, 0, False)
    if size:
        piece.origin = char_size(utf8[0])
    return 0

"""Which characters a vocabulary's tokens hold, for working out where text can be cut."""

from libc.stdint cimport uint32_t

from ctok_core.utf8 cimport read_char
from ctok_core.vocabulary cimport NO_TOKEN, Vocabulary


def single_characters(Vocabulary vocabulary not None):
    """Return, as int32, the id of each of the first 65,536 code points, or -1."""
    cdef bytearray found = bytearray(b"\xff") * (4 * 0x10000)
    cdef uint32_t token, size, code = 0
    for token in range(vocabulary.size):
        size = vocabulary.size_of(token)
        if 0 < size < 4 and read_char(vocabulary.text_of(token), &code) == size:
            (<uint32_t*><char*>found)[code] = token
    return found


def characters_without_token(Vocabulary vocabulary not None):
    """Return the characters that occur in tokens but are none themselves."""
    cdef bytearray seen = bytearray(0x200000 // 8)
    cdef const unsigned char* text
    cdef char* bits = seen
    cdef uint32_t token, at, width, code = 0
    found = []
    for token in range(vocabulary.size):
        text, at = vocabulary.text_of(token), 0
        while at < vocabulary.size_of(token):
            width = read_char(text + at, &code)
            if not bits[code // 8] >> code % 8 & 1:
                bits[code // 8] |= 1 << code % 8
                if vocabulary.find(text + at, width) == NO_TOKEN:
                    found.append(chr(code))
            at += width
    return found


def neighbours(Vocabulary vocabulary not None, bytes classes not None, bytes skip=b""):
    """Return a square of flags: whether one class of characters comes right before another.

    `classes` has a byte for each of the first 65,536 code points, and one for all the others.
    The ids flagged in `skip` are left out.
    """
    if len(classes) != 0x10001:
        raise ValueError("each code point needs a class")
    cdef const unsigned char* class_of = classes
    cdef uint32_t token, at, code = 0, count = 0, before
    for at in range(0x10001):
        count = max(count, class_of[at] + 1)
    cdef bytearray found = bytearray(count * count)
    cdef char* flags = found
    skip = skip.ljust(vocabulary.size, b"\0")
    for token in range(vocabulary.size):
        if (<const char*>skip)[token]:
            continue
        at = read_char(vocabulary.text_of(token), &code)
        while at < vocabulary.size_of(token):
            before = class_of[min(code, 0x10000)]
            at += read_char(vocabulary.text_of(token) + at, &code)
            flags[before * count + class_of[min(code, 0x10000)]] = True
    return found

"""Tokens and their ids, in both directions, without a Python object for each."""

import os
from collections.abc import ItemsView, KeysView, Mapping, ValuesView

cimport cython
from cpython.bytes cimport PyBytes_FromStringAndSize
from cpython.long cimport PyLong_AsLongAndOverflow
from cpython.unicode cimport PyUnicode_AsUTF8AndSize, PyUnicode_DecodeUTF8
from libc.stdlib cimport free
from libc.string cimport memcmp, memcpy, memset

from ctok_core.hashing cimport hash_bytes
from ctok_core.memory cimport PADDING, allocate, reallocate
from ctok_core.primitives cimport prefetch
from ctok_core.utf8 cimport read_char, write_char

ID_LIMIT = MAX_IDS
TOKEN_SIZE_LIMIT = MAX_TOKEN_SIZE

cdef enum:
    MAX_TOKEN_SIZE = 4096
    MAX_TEXT_SIZE = 256 << 20
    LOOK_AHEAD = 16
    USUAL_SIZE = 32  # few tokens are longer
    WORTH_OVERLAPPING = 4  # look-ups

cdef uint64_t seed = int.from_bytes(os.urandom(8))


cdef inline uint32_t fingerprint(uint64_t hashed) noexcept nogil:
    return hashed >> 32 >> ID_BITS << ID_BITS


@cython.final
cdef class Vocabulary:
    """An immutable mapping from token to id.

    Build it from a mapping, or from tokens in id order with None for an unused id. Of two equal
    tokens both ids can be spelled, and the later one is found. Tokens are stored as UTF-8.
    """

    def __cinit__(self, tokens=()):
        self.reserve(0)
        if isinstance(tokens, Mapping):
            self.put_dict(tokens if type(tokens) is dict else dict(tokens.items()), None)
        else:
            self.put_list(list(tokens))
        self.index()

    def __dealloc__(self):
        free(self.text)
        free(self.spellings)
        free(self.slots)

    cdef int put_list(self, list tokens) except -1:
        cdef uint32_t token
        self.reserve(len(tokens))
        for token, text in enumerate(tokens):
            if text is not None:
                self.put_str(token, text)
        return 0

    cdef int put_dict(self, dict tokens, str alphabet) except -1:
        """With an alphabet, the tokens are bytes, and `alphabet[b]` spells the byte b."""
        cdef int overflow = 0
        cdef long token
        for text, number in tokens.items():
            token = PyLong_AsLongAndOverflow(number, &overflow)
            if not 0 <= token < MAX_IDS:
                raise ValueError(
                    f"token {text!r} has the id {number}; ids must be from 0 to {MAX_IDS - 1}"
                )
            if self.has(token):
                raise ValueError(
                    f"tokens {self.token(token)!r} and {text!r} share the id {token};"
                    " give each its own"
                )
            self.grow(token + 1)
            if alphabet is None:
                self.put_str(token, text)
            else:
                self.put_spelled(token, text, alphabet)
        return 0

    cdef int grow(self, size_t size) except -1:
        """Add unused ids until there are `size`."""
        if size > MAX_IDS:
            raise ValueError(f"a vocabulary of {size:,} tokens is over the limit of {MAX_IDS:,}")
        if size > self.capacity:
            self.spellings = <Spelling*>reallocate(self.spellings, 2 * size, sizeof(Spelling))
            self.capacity = 2 * size
        while self.size < size:
            self.spellings[self.size] = Spelling(0, 0)
            self.size += 1
        return 0

    cdef int reserve(self, size_t size) except -1:
        """Start afresh with `size` unused ids. Then call put(), and last index()."""
        self.size = 0
        self.grow(size)
        self.text_capacity = 8 * size + 2 * PADDING
        self.text = <uint8_t*>reallocate(self.text, self.text_capacity, 1)
        self.text[0] = 0
        self.text_size = 1
        return 0

    cdef int put(self, uint32_t token, const uint8_t* text, size_t size) except -1:
        if size > MAX_TOKEN_SIZE:
            raise ValueError(
                f"token {token} has {size:,} bytes, over the limit of {MAX_TOKEN_SIZE:,}"
            )
        if self.text_size + size + PADDING > self.text_capacity:
            if self.text_size > MAX_TEXT_SIZE:
                raise ValueError(f"the tokens are over the limit of {MAX_TEXT_SIZE >> 20} MiB")
            self.text_capacity = 2 * self.text_capacity + size
            self.text = <uint8_t*>reallocate(self.text, self.text_capacity, 1)
        memcpy(self.text + self.text_size, text, size)
        self.spellings[token] = Spelling(self.text_size, size)
        self.text_size += size
        return 0

    cdef int put_str(self, uint32_t token, object text) except -1:
        cdef Py_ssize_t size = 0
        if not isinstance(text, str):
            raise TypeError(f"token {token} must be a str, not {type(text).__name__}")
        cdef const char* utf8 = PyUnicode_AsUTF8AndSize(text, &size)
        return self.put(token, <const uint8_t*>utf8, size)

    cdef int put_spelled(self, uint32_t token, object raw, str alphabet) except -1:
        cdef uint8_t[4 * MAX_TOKEN_SIZE] spelled
        cdef size_t size = 0
        cdef uint8_t byte
        if not isinstance(raw, bytes):
            raise TypeError(f"token {token} must be bytes, not {type(raw).__name__}")
        if len(<bytes>raw) > MAX_TOKEN_SIZE:
            return self.put(token, <bytes>raw, len(<bytes>raw))  # which refuses it
        for byte in <bytes>raw:
            size += write_char(spelled + size, <Py_UCS4>alphabet[byte])
        return self.put(token, spelled, size)

    cdef int index(self) except -1:
        cdef uint64_t[LOOK_AHEAD] hashes
        cdef uint64_t hashed
        cdef uint32_t* slot
        cdef uint32_t ahead, token
        memset(self.text + self.text_size, 0, PADDING)
        self.slot_mask = 7
        while self.slot_mask < 2 * self.size:
            self.slot_mask = 2 * self.slot_mask + 1
        free(self.slots)
        self.slots = NULL
        self.slots = <uint32_t*>allocate(self.slot_mask + 1, sizeof(uint32_t))
        self.count = 0
        for ahead in range(self.size + LOOK_AHEAD):
            token = ahead - LOOK_AHEAD
            if self.has(token):
                hashed = hashes[token % LOOK_AHEAD]
                slot = self.slot_of(self.text_of(token), self.size_of(token), hashed)
                self.count += slot[0] == 0
                slot[0] = fingerprint(hashed) | token + 1
            if self.has(ahead):
                hashed = hash_bytes(self.text_of(ahead), self.size_of(ahead), seed)
                hashes[ahead % LOOK_AHEAD] = hashed
                prefetch(self.slots + (hashed & self.slot_mask))
        return 0

    cdef uint32_t* slot_of(self, const uint8_t* text, size_t size, uint64_t hashed) noexcept nogil:
        """Return the slot that holds this token, or the empty one where it belongs."""
        cdef uint32_t at = hashed & self.slot_mask, token
        while self.slots[at]:
            if self.slots[at] & ~ID_MASK == fingerprint(hashed):
                token = (self.slots[at] & ID_MASK) - 1
                if self.size_of(token) == size and memcmp(self.text_of(token), text, size) == 0:
                    break
            at = (at + 1) & self.slot_mask
        return self.slots + at

    cdef void expect(self, const Piece* pieces, size_t count) noexcept nogil:
        """Fetch what find() will read for up to EXPECTED_AT_ONCE pieces, a level at a time."""
        cdef uint64_t[EXPECTED_AT_ONCE] hashes
        cdef uint32_t[EXPECTED_AT_ONCE] tokens
        cdef uint32_t slot
        cdef size_t i
        for i in range(count):
            hashes[i] = hash_bytes(pieces[i].text, min(pieces[i].size, <uint32_t>USUAL_SIZE), seed)
            prefetch(self.slots + (hashes[i] & self.slot_mask))
        if count < WORTH_OVERLAPPING or not self.size:
            return
        for i in range(count):
            slot = self.slots[hashes[i] & self.slot_mask] ^ fingerprint(hashes[i])
            tokens[i] = slot - 1 & -<uint32_t>(slot - 1 < self.size)
            prefetch(self.spellings + tokens[i])
        for i in range(count):
            prefetch(self.text_of(tokens[i]))

    cdef int32_t find(self, const uint8_t* text, size_t size) noexcept nogil:
        if size > MAX_TOKEN_SIZE:
            return NO_TOKEN
        return <int32_t>(self.slot_of(text, size, hash_bytes(text, size, seed))[0] & ID_MASK) - 1

    cdef int32_t find_str(self, object text) except -2:
        cdef Py_ssize_t size = 0
        cdef const char* utf8
        if not isinstance(text, str):
            return NO_TOKEN
        try:
            utf8 = PyUnicode_AsUTF8AndSize(text, &size)
        except UnicodeEncodeError:
            return NO_TOKEN
        return self.find(<const uint8_t*>utf8, size)

    def token(self, token):
        """Return the token with this id, or None."""
        if not 0 <= token < self.size or not self.has(token):
            return None
        return PyUnicode_DecodeUTF8(<const char*>self.text_of(token), self.size_of(token), NULL)

    def token_bytes(self, token):
        """Return the stored bytes of the token with this id, or None."""
        if not 0 <= token < self.size or not self.has(token):
            return None
        return PyBytes_FromStringAndSize(<const char*>self.text_of(token), self.size_of(token))

    def tokens(self):
        """Return the token of every id, with None for an unused one."""
        return [self.token(token) for token in range(self.size)]

    def extended(self, dict tokens):
        """Return a copy in which these ids have these tokens."""
        cdef Vocabulary result = Vocabulary()
        cdef uint32_t token
        if min(tokens, default=0) < 0:
            raise ValueError(f"the id {min(tokens)} is negative")
        result.reserve(max(self.size, max(tokens, default=-1) + 1))
        for token in range(self.size):
            if self.has(token):
                result.put(token, self.text_of(token), self.size_of(token))
        for token, text in tokens.items():
            result.put_str(token, text)
        result.index()
        return result

    def unspelled(self, str alphabet):
        """Return the tokens as raw bytes, where `alphabet[b]` spells the byte b.

        Tokens with other characters are left out. Read the result with token_bytes().
        """
        cdef int[0x200] byte_of
        cdef uint8_t[MAX_TOKEN_SIZE] raw
        cdef uint32_t token, at, size, code = 0
        cdef Vocabulary result = Vocabulary()
        if len(alphabet) != 256 or ord(max(alphabet)) >= 0x200:
            raise ValueError("a byte alphabet has 256 characters below U+0200")
        memset(byte_of, -1, sizeof(byte_of))
        for at in range(256):
            byte_of[ord(alphabet[at])] = at
        result.reserve(self.size)
        for token in range(self.size):
            at = size = 0
            while at < self.size_of(token):
                at += read_char(self.text_of(token) + at, &code)
                if code >= 0x200 or byte_of[code] < 0:
                    break
                raw[size] = byte_of[code]
                size += 1
            else:
                if self.has(token):
                    result.put(token, raw, size)
        result.index()
        return result

    def __len__(self):
        return self.count

    def __iter__(self):
        cdef uint32_t token
        for token in range(self.size):
            if self.has(token) and self.find(self.text_of(token), self.size_of(token)) == token:
                yield self.token(token)

    def __contains__(self, text):
        return self.find_str(text) != NO_TOKEN

    def __getitem__(self, text):
        cdef int32_t token = self.find_str(text)
        if token == NO_TOKEN:
            raise KeyError(text)
        return token

    def get(self, text, default=None):
        cdef int32_t token = self.find_str(text)
        return default if token == NO_TOKEN else token

    def keys(self):
        return KeysView(self)

    def values(self):
        return ValuesView(self)

    def items(self):
        return ItemsView(self)

    def __eq__(self, other):
        if isinstance(other, Vocabulary):
            return self.__reduce__() == other.__reduce__()
        return Mapping.__eq__(self, other)

    def __hash__(self):
        return hash(self.__reduce__())

    def __repr__(self):
        return f"<Vocabulary of {self.count:,} tokens>"

    def __reduce__(self):
        cdef bytes sizes = bytes(self.size * sizeof(int32_t))
        cdef bytes text = bytes(self.text_size)
        cdef uint32_t token, at = 0
        cdef int32_t size
        for token in range(self.size):
            size = <int32_t>self.size_of(token) if self.has(token) else -1
            (<int32_t*><char*>sizes)[token] = size
            memcpy(<char*>text + at, self.text_of(token), self.size_of(token))
            at += self.size_of(token)
        return unpack_vocabulary, (sizes, text[:at])


def spelled_vocabulary(batches, str alphabet not None):
    """Build a vocabulary from dicts of bytes to ids, where `alphabet[b]` spells the byte b."""
    cdef Vocabulary result = Vocabulary()
    if len(alphabet) != 256:
        raise ValueError("a byte alphabet has 256 characters")
    for batch in batches:
        result.put_dict(<dict?>batch, alphabet)
    result.index()
    return result


def unpack_vocabulary(bytes sizes not None, bytes text not None):
    """Rebuild a pickled vocabulary from its int32 sizes (-1 if unused) and joined tokens."""
    cdef Vocabulary result = Vocabulary()
    cdef Py_ssize_t at = 0, size
    cdef uint32_t token
    result.reserve(len(sizes) // sizeof(int32_t))
    for token in range(result.size):
        size = (<const int32_t*><const char*>sizes)[token]
        if at + size > len(text):
            raise ValueError("the pickled vocabulary is cut short")
        if size >= 0:
            result.put(token, <const uint8_t*>text + at, size)
            at += size
    result.index()
    return result


Mapping.register(Vocabulary)

"""A BPE model's list of merges, stored as ids."""

from collections.abc import Sequence

cimport cython
from cpython.bytes cimport PyBytes_FromStringAndSize
from libc.stdint cimport int32_t, uint8_t
from libc.string cimport memchr, memcmp, memcpy

from ctok_core.vocabulary cimport NO_TOKEN, SHORT_ROOM, utf8_of


cdef enum:
    JOINED_ROOM = 8192  # two tokens of the largest size


cdef struct Bytes:
    const uint8_t* text
    Py_ssize_t size


cdef inline int view(object text, Bytes* result, uint8_t* room) except -1:
    if not isinstance(text, str):
        raise TypeError(f"a merge holds tokens as str, not {type(text).__name__}")
    result.text = utf8_of(text, room, &result.size)
    return 0


cdef bint view_pair(object pair, Bytes* left, Bytes* right, uint8_t* room) except -1:
    """Read a tuple of two tokens, or one str with a space between them."""
    cdef const uint8_t* space
    if isinstance(pair, str):
        view(pair, left, room)
        space = <const uint8_t*>memchr(left.text, b" ", left.size)
        if not space:
            return False
        right[0] = Bytes(space + 1, left.text + left.size - space - 1)
        left.size = space - left.text
        return not memchr(right.text, b" ", right.size)
    if not isinstance(pair, (tuple, list)) or len(pair) != 2:
        return False
    view(pair[0], left, room)
    view(pair[1], right, room + SHORT_ROOM)
    return True


cdef uint32_t id_of(Vocabulary vocabulary, Bytes token, object pair) except? 0:
    cdef int32_t found = vocabulary.find(token.text, token.size)
    if found == NO_TOKEN:
        raise ValueError(
            f"the merge {pair!r} needs the token"
            f" {token.text[:token.size].decode(errors='replace')!r}, which is not in the vocabulary"
        )
    return found


cdef inline bint spells(Vocabulary vocabulary, uint32_t token, Bytes text) noexcept:
    return (
        vocabulary.has(token)
        and vocabulary.size_of(token) == text.size
        and memcmp(vocabulary.text_of(token), text.text, text.size) == 0
    )


def merges_of(Vocabulary vocabulary not None, pairs, str prefix=""):
    """Look up pairs of tokens, best first. Merging drops `prefix` from the right part."""
    pairs = tuple(pairs)
    cdef bytes packed = PyBytes_FromStringAndSize(NULL, len(pairs) * sizeof(Merge))
    cdef Merge* merges = <Merge*><char*>packed
    cdef uint8_t[JOINED_ROOM] joined
    cdef uint8_t[2 * SHORT_ROOM] room
    cdef Bytes left, right, whole
    cdef uint32_t result = 0
    cdef bint has_no_twins = vocabulary.count == vocabulary.size
    cdef Py_ssize_t dropped = len(prefix.encode()), kept
    cdef size_t index
    for index, pair in enumerate(<tuple>pairs):
        if not view_pair(pair, &left, &right, room):
            raise ValueError(f"the merge {pair!r} is not a pair of tokens")
        merges[index].left = id_of(vocabulary, left, pair)
        merges[index].right = id_of(vocabulary, right, pair)
        kept = max(right.size - dropped, 0)
        memcpy(joined, left.text, left.size)
        memcpy(joined + left.size, right.text + right.size - kept, kept)
        whole = Bytes(&joined[0], left.size + kept)
        # Merges mostly come in the order of their results, which spares a look-up.
        if has_no_twins and spells(vocabulary, result + 1, whole):
            result += 1
        elif not (has_no_twins and spells(vocabulary, result, whole)):
            result = id_of(vocabulary, whole, pair)
        merges[index].result = result
    return Merges(vocabulary, packed)


@cython.final
cdef class Merges:
    """An immutable sequence of (left, right) tokens. `packed` has three uint32 for each merge."""

    def __cinit__(self, Vocabulary vocabulary not None, bytes packed not None):
        cdef size_t i
        self.vocabulary = vocabulary
        self.packed = packed
        self.items = <const Merge*><const char*>packed
        self.count = len(packed) // sizeof(Merge)
        if self.count > MAX_MERGES:
            raise ValueError(f"{self.count:,} merges are over the limit of {MAX_MERGES:,}")
        for i in range(3 * self.count):
            if not vocabulary.has((<const uint32_t*>self.items)[i]):
                raise ValueError(f"merge {i // 3} names an id that is not in the vocabulary")

    def __len__(self):
        return self.count

    def __getitem__(self, index):
        if isinstance(index, slice):
            return [self[i] for i in range(self.count)[index]]
        cdef Merge merge = self.items[<size_t>range(self.count)[index]]
        return self.vocabulary.token(merge.left), self.vocabulary.token(merge.right)

    def __iter__(self):
        tokens = self.vocabulary.tokens()
        cdef size_t i
        for i in range(self.count):
            yield tokens[self.items[i].left], tokens[self.items[i].right]

    def __eq__(self, other):
        return isinstance(other, Sequence) and list(self) == list(other)

    def __hash__(self):
        return hash(tuple(self))

    def __repr__(self):
        return f"<{self.count:,} merges>"

    def __reduce__(self):
        return Merges, (self.vocabulary, self.packed)


Sequence.register(Merges)

"""A BPE model's list of merges, stored as ids."""

from collections.abc import Sequence

cimport cython
from cpython.bytes cimport PyBytes_FromStringAndSize
from cpython.unicode cimport PyUnicode_AsUTF8AndSize
from libc.stdint cimport int32_t
from libc.string cimport memchr, memcmp, memcpy

from ctok_core.vocabulary cimport NO_TOKEN


cdef enum:
    JOINED_ROOM = 8192  # two tokens of the largest size


cdef inline int view(object text, Bytes* result) except -1:
    result.text = <const uint8_t*>PyUnicode_AsUTF8AndSize(text, &result.size)
    return 0


cdef bint split_merge(Bytes* left, Bytes* right) noexcept:
    """Cut `left` in two at its space. Return False unless it has just one."""
    cdef const uint8_t* space = <const uint8_t*>memchr(left.text, b" ", left.size)
    if not space:
        return False
    right[0] = Bytes(space + 1, left.text + left.size - space - 1)
    left.size = space - left.text
    return not memchr(right.text, b" ", right.size)


cdef bint view_pair(object pair, Bytes* left, Bytes* right) except -1:
    """Read a tuple of two tokens, or one str with a space between them."""
    if isinstance(pair, str):
        view(pair, left)
        return split_merge(left, right)
    if not isinstance(pair, (tuple, list)) or len(pair) != 2:
        return False
    view(pair[0], left)
    view(pair[1], right)
    return True


cdef bint find_merge(
    Vocabulary vocabulary, Bytes left, Bytes right, Py_ssize_t dropped, Merge* merge
) noexcept:
    """Replace the previous merge with this one. Return False if one of its tokens is missing."""
    cdef uint8_t[JOINED_ROOM] joined
    cdef int32_t left_id = vocabulary.find(left.text, left.size)
    cdef int32_t right_id = vocabulary.find(right.text, right.size)
    cdef Py_ssize_t kept = max(right.size - dropped, 0), size = left.size + kept
    cdef uint32_t guess
    if left_id == NO_TOKEN or right_id == NO_TOKEN:
        return False
    merge.left, merge.right = left_id, right_id
    memcpy(joined, left.text, left.size)
    memcpy(joined + left.size, right.text + right.size - kept, kept)
    # Merges mostly come in the order of their results. A guess will do if no token has two ids.
    if vocabulary.count == vocabulary.size:
        for guess in range(merge.result, min(merge.result + 2, vocabulary.size)):
            if vocabulary.size_of(guess) != size:
                continue
            if memcmp(vocabulary.text_of(guess), joined, size) == 0:
                merge.result = guess
                return True
    merge.result = vocabulary.find(joined, size)
    return <int32_t>merge.result != NO_TOKEN


def merges_of(Vocabulary vocabulary not None, pairs, str prefix=""):
    """Look up pairs of tokens, best first. Merging drops `prefix` from the right part."""
    pairs = tuple(pairs)
    cdef bytes packed = PyBytes_FromStringAndSize(NULL, len(pairs) * sizeof(Merge))
    cdef Merge merge = Merge(0, 0, 0)
    cdef Bytes left, right
    cdef Py_ssize_t dropped = len(prefix.encode())
    cdef size_t index
    for index, pair in enumerate(<tuple>pairs):
        if not view_pair(pair, &left, &right):
            raise ValueError(f"merge {index} ({pair!r:.200}) is not a pair of tokens")
        if not find_merge(vocabulary, left, right, dropped, &merge):
            parts = left.text[:left.size], right.text[:right.size]
            for token in *parts, parts[0] + parts[1][dropped:]:
                if (missing := token.decode(errors="replace")) not in vocabulary:
                    break
            raise ValueError(
                f"merge {index} ({pair!r:.200}) needs the token {missing!r:.200},"
                " which is not in the vocabulary"
            )
        (<Merge*><char*>packed)[index] = merge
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

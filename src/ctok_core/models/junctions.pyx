"""Where a word falls apart because no token can span the place."""

cimport cython
from libc.stdint cimport UINT64_MAX
from libc.stdlib cimport free

from ctok_core.memory cimport allocate
from ctok_core.models.merges cimport Merge, Merges
from ctok_core.trie cimport char_bytes
from ctok_core.utf8 cimport char_size, is_continuation, read_char
from ctok_core.vocabulary cimport Vocabulary


@cython.final
cdef class Junctions:
    """The pairs of neighbouring characters that a token may join, and by chance a few more.

    Fill it in before handing it to a model.
    """

    def __cinit__(self):
        self.bits = <uint8_t*>allocate(1 << HASH_BITS - 3, 1)

    def __dealloc__(self):
        free(self.bits)
        free(self.partial)
        free(self.known)

    def add_merges(self, Merges merges not None, Vocabulary spellings not None):
        """Add the seam of each merge, since the first merge across a place has its seam there."""
        cdef Merge merge
        for merge in merges.items[:merges.count]:
            if spellings.has(merge.left) and spellings.has(merge.right):
                self.add_between(
                    spellings.text_of(merge.left),
                    spellings.size_of(merge.left),
                    spellings.text_of(merge.right),
                    spellings.size_of(merge.right),
                )

    def add_tokens(self, Vocabulary tokens not None):
        """Add every place inside these tokens."""
        cdef const uint8_t* text
        cdef uint32_t token, at, left, width
        for token in range(tokens.size):
            text, at, left = tokens.text_of(token), 0, 0
            while at < tokens.size_of(token):
                width = char_size(text[at])
                if at:
                    self.add(left, char_bytes(text + at, width))
                left = char_bytes(text + at, width)
                at += width

    def require_known(self, Vocabulary tokens not None, str doubtful not None):
        """Cut only beside a character that is a token and not `doubtful`: unknown ones fuse."""
        cdef uint32_t token, code = 0
        if not self.known:
            self.known = <uint8_t*>allocate(0x110000 // 8, 1)
        for token in range(tokens.size):
            if read_char(tokens.text_of(token), &code) == tokens.size_of(token) and code < 0x110000:
                self.known[code // 8] |= 1 << code % 8
        for code in map(ord, doubtful):
            self.known[code // 8] &= ~(1 << code % 8)

    cdef void add(self, uint32_t left, uint32_t right) noexcept:
        cdef uint32_t bit = pair_bit(left, right)
        self.bits[bit // 8] |= 1 << bit % 8

    cdef int add_partial(self, uint8_t last_byte, const uint8_t* after, uint32_t size) except -1:
        """Add a place by the byte before it, and the first `size` bytes of the character after."""
        if not self.partial:
            self.partial = <uint64_t*>allocate(0x10000, sizeof(uint64_t))
        cdef uint64_t seconds = 1ULL << (after[1] & 63) if size > 1 else UINT64_MAX
        self.partial[after[0] << 8 | last_byte] |= seconds
        return 0

    cdef int add_between(
        self, const uint8_t* left, uint32_t left_size, const uint8_t* right, uint32_t right_size
    ) except -1:
        cdef uint32_t left_width = 1, right_width = char_size(right[0])
        if not left_size or not right_size or is_continuation(right[0]):
            return 0
        while left_width < min(left_size, 4) and is_continuation(left[left_size - left_width]):
            left_width += 1
        left += left_size - left_width
        if is_continuation(left[0]) or right_width > right_size:
            self.add_partial(left[left_width - 1], right, min(right_size, right_width))
        else:
            self.add(char_bytes(left, left_width), char_bytes(right, right_width))
        return 0

    cdef size_t fragment(self, const uint8_t* text, uint32_t size, uint32_t* ends) noexcept nogil:
        """Write where each fragment ends, and return how many there are."""
        cdef const uint8_t* bits = self.bits
        cdef const uint8_t* known = self.known
        cdef uint32_t code = 0, right, width
        cdef uint32_t at = read_char(text, &code), left = char_bytes(text, at)
        cdef const uint64_t* partial = self.partial
        cdef bint joined, is_known
        cdef bint was_known = known != NULL and has_bit(known, code)
        cdef size_t count = 0
        while at < size:
            width = read_char(text + at, &code)
            right = char_bytes(text + at, width)
            joined = has_bit(bits, pair_bit(left, right)) | joins_parts(partial, text + at)
            if known:
                is_known = has_bit(known, code)
                joined |= not (is_known | was_known)
                was_known = is_known
            ends[count] = at
            count += not joined
            left = right
            at += width
        ends[count] = size
        return count + 1

"""Distinct words and how often each occurs: all that a trainer knows of its corpus."""

cimport cython
from libc.stdint cimport UINT64_MAX
from libc.stdlib cimport free, qsort
from libc.string cimport memcmp, memcpy, memset

from ctok_core.hashing cimport hash_bytes
from ctok_core.memory cimport (
    allocate_table,
    arena_free,
    arena_reset,
    arena_take,
    free_table,
    reallocate,
)
from ctok_core.pieces cimport Call, Piece
from ctok_core.primitives cimport prefetch
from ctok_core.text cimport Text, read_whole, view_str

import operator
import os
from collections.abc import ItemsView, KeysView, Mapping, ValuesView


cdef enum:
    MAX_WORDS = 1 << 30
    TEXT_BLOCK = 60 << 10
    FEW_WORDS = 24  # below which comparing beats sorting by bytes
    DEEPEST_RADIX = 24
    PREFETCHED_WORDS = 64

cdef uint64_t seed = int.from_bytes(os.urandom(8), "little")


cdef int refuse_count() except -1 with gil:
    raise OverflowError("a word's count passes 2**64; scale the counts down")


cdef int refuse_words() except -1 with gil:
    raise ValueError(f"there are over {MAX_WORDS:,} distinct words; train on a sample")


cdef Word word_of(const uint8_t* text, size_t size, uint64_t count) noexcept nogil:
    return Word(text, count, size, hash_bytes(text, size, seed))


cdef int compare_words(const void* first, const void* second) noexcept nogil:
    cdef const Word* a = <const Word*>first
    cdef const Word* b = <const Word*>second
    return memcmp(a.text, b.text, min(a.size, b.size)) or (a.size > b.size) - (a.size < b.size)


cdef void sort_words(Word* words, size_t count, uint32_t depth) noexcept nogil:
    """Sort words whose first `depth` bytes agree, in place. Overwrites `hashed`."""
    cdef uint32_t[257] heads, ends
    cdef uint32_t i, bucket, total = 0
    cdef Word word
    if count < FEW_WORDS or depth == DEEPEST_RADIX:
        qsort(words, count, sizeof(Word), compare_words)
        return
    memset(ends, 0, sizeof(ends))
    for i in range(count):
        words[i].hashed = words[i].text[depth] + 1 if depth < words[i].size else 0
        ends[words[i].hashed] += 1
    for bucket in range(257):
        heads[bucket] = total
        total += ends[bucket]
        ends[bucket] = total
    for bucket in range(257):
        while heads[bucket] < ends[bucket]:
            word = words[heads[bucket]]
            i = heads[word.hashed]
            words[heads[bucket]] = words[i]
            words[i] = word
            heads[word.hashed] += 1
    for bucket in range(1, 257):
        if ends[bucket] > ends[bucket - 1] + 1:
            sort_words(words + ends[bucket - 1], ends[bucket] - ends[bucket - 1], depth + 1)


@cython.final
cdef class WordCounts:
    """A read-only mapping of words to counts, in code point order. `+` adds two of them up."""

    def __cinit__(self, counts=None, str pipeline=None):
        cdef Call call = Call()
        cdef Text view
        cdef Piece piece
        cdef Word new
        self.pipeline = pipeline
        if isinstance(counts, WordCounts):
            self.add_words((<WordCounts>counts).words, len(counts))
        elif counts is not None:
            for word, count in counts.items():
                if not isinstance(word, str):
                    raise TypeError(f"a word must be a str, not {word!r}")
                if not 0 <= operator.index(count) <= UINT64_MAX:
                    raise ValueError(f"the count of {word!r} is {count}, outside 0 to 2**64 - 1")
                view = view_str(word)
                read_whole(&view, &piece, &call.context.arena)
                new = word_of(piece.text, piece.size, count)
                self.add(&new)
                arena_reset(&call.context.arena)

    def __dealloc__(self):
        self.clear()

    cdef int index(self, size_t count) except -1 nogil:
        """Build the hash table, with room for `count` words."""
        cdef size_t i, slot, size = 256
        if count > MAX_WORDS:
            refuse_words()
        while size <= 2 * count:
            size *= 2
        self.drop_index()
        self.slots = <uint32_t*>allocate_table(size * sizeof(uint32_t))
        self.slot_mask = size - 1
        for i in range(self.count):
            slot = self.words[i].hashed & self.slot_mask
            while self.slots[slot]:
                slot = (slot + 1) & self.slot_mask
            self.slots[slot] = self.words[i].hashed & ~self.slot_mask | i + 1
        return 0

    cdef void drop_index(self) noexcept nogil:
        free_table(self.slots)
        self.slots, self.slot_mask = NULL, 0

    cdef uint32_t* slot_of(self, const uint8_t* text, size_t size, uint32_t hashed) noexcept nogil:
        """Return the word's slot, or the empty one where it belongs."""
        cdef size_t mask = self.slot_mask, slot = hashed & mask
        cdef const Word* word
        while self.slots[slot]:
            if (self.slots[slot] ^ hashed) <= mask:  # the spare bits hold the rest of the hash
                word = self.words + (self.slots[slot] & mask) - 1
                if word.size == size and memcmp(word.text, text, size) == 0:
                    break
            slot = (slot + 1) & mask
        return self.slots + slot

    cdef int add(self, const Word* new) except -1 nogil:
        cdef const uint8_t* text = new.text
        cdef size_t size = new.size
        cdef uint64_t count = new.count
        cdef uint32_t hashed = new.hashed
        cdef uint32_t* slot
        cdef Word* word
        if not size or not count:
            return 0
        if 2 * self.count >= self.slot_mask:
            self.index(self.count + 1)
        slot = self.slot_of(text, size, hashed)
        if slot[0]:
            word = self.words + (slot[0] & self.slot_mask) - 1
            word.count += count
            return refuse_count() if word.count < count else 0
        if self.count == self.capacity:
            self.words = <Word*>reallocate(self.words, 2 * self.count + 64, sizeof(Word))
            self.capacity = 2 * self.count + 64
        if size > self.spare_size:
            self.spare = <uint8_t*>arena_take(&self.arena, max(size, <size_t>TEXT_BLOCK))
            self.spare_size = max(size, <size_t>TEXT_BLOCK)
        memcpy(self.spare, text, size)
        self.words[self.count] = Word(self.spare, count, size, hashed)
        self.spare += size
        self.spare_size -= size
        self.total_size += size
        self.count += 1
        slot[0] = hashed & ~self.slot_mask | self.count
        return 0

    cdef inline const Word* likely_match(self, const Word* word) noexcept nogil:
        cdef uint32_t index = self.slots[word.hashed & self.slot_mask] & self.slot_mask
        return self.words + index - (index > 0)

    cdef int add_words(self, const Word* words, size_t count) except -1 nogil:
        """Add in groups, whose slots, records and texts are each fetched side by side."""
        cdef size_t i, size
        while count:
            size = min(count, <size_t>PREFETCHED_WORDS)
            if self.slots and self.count:
                for i in range(size):
                    prefetch(self.slots + (words[i].hashed & self.slot_mask))
                for i in range(size):
                    prefetch(self.likely_match(words + i))
                for i in range(size):
                    prefetch(self.likely_match(words + i).text)
            for i in range(size):
                self.add(words + i)
            words += size
            count -= size
        return 0

    cdef void clear(self) noexcept nogil:
        self.drop_index()
        free(self.words)
        arena_free(&self.arena)
        self.words = NULL
        self.count = self.capacity = self.total_size = self.spare_size = 0

    cdef Word* sorted_words(self) except NULL nogil:
        cdef Word* words = <Word*>reallocate(NULL, self.count, sizeof(Word))
        if self.count:
            memcpy(words, self.words, self.count * sizeof(Word))
            sort_words(words, self.count, 0)
        return words

    def __len__(self):
        return self.count

    def __iter__(self):
        cdef Word* words = self.sorted_words()
        cdef size_t i
        try:
            for i in range(self.count):
                yield words[i].text[:words[i].size].decode()
        finally:
            free(words)

    def get(self, word, default=None):
        if not isinstance(word, str):
            return default
        cdef bytes text = word.encode("utf-8", "surrogatepass")
        with cython.critical_section(self):
            if not self.slots:
                self.index(self.count)
        cdef uint32_t slot = self.slot_of(text, len(text), hash_bytes(text, len(text), seed))[0]
        return self.words[(slot & self.slot_mask) - 1].count if slot else default

    def __getitem__(self, word):
        count = self.get(word)
        if count is None:
            raise KeyError(word)
        return count

    def __contains__(self, word):
        return self.get(word) is not None

    def keys(self):
        return KeysView(self)

    def values(self):
        return ValuesView(self)

    def items(self):
        return ItemsView(self)

    def __eq__(self, other):
        return self.items() == other.items() if isinstance(other, Mapping) else NotImplemented

    def __add__(self, other):
        if not isinstance(other, WordCounts):
            return NotImplemented
        if self.pipeline and other.pipeline and self.pipeline != other.pipeline:
            raise ValueError("these words were counted with different options; use the same")
        cdef WordCounts total = WordCounts(self, self.pipeline or other.pipeline)
        total.add_words((<WordCounts>other).words, len(other))
        return total

    def __radd__(self, other):
        return self if other == 0 else NotImplemented  # where sum() starts

    def __repr__(self):
        return f"<WordCounts of {self.count:,} distinct words>"

    def __reduce__(self):
        return WordCounts, (dict(self.items()), self.pipeline)


Mapping.register(WordCounts)

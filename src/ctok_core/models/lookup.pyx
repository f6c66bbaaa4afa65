"""The models that only look things up: whole words, or single characters."""

cimport cython
from libc.stdint cimport int32_t, uint8_t, uint32_t
from libc.string cimport memcmp

from ctok_core.memory cimport arena_take
from ctok_core.models.model cimport UNKNOWN, Model, Token, Word
from ctok_core.pieces cimport Context, account
from ctok_core.trie cimport Trie
from ctok_core.utf8 cimport char_size
from ctok_core.vocabulary cimport NO_TOKEN, Vocabulary


@cython.final
cdef class Lookup(Model):
    """Looks up each unit of a word.

    A unit is the whole word; or with `by_character` one character or one of `whole_symbols`; or,
    given a `mark`, the stretch up to the next one. `fuse` joins neighbouring unknown units.
    Tokens flagged in `unused` count as unknown.
    """

    cdef bint by_character, fuse
    cdef Trie whole_symbols
    cdef bytes mark_bytes, unused_flags
    cdef const uint8_t* unused
    cdef const uint8_t* mark
    cdef uint32_t mark_size

    def __cinit__(
        self,
        Vocabulary vocabulary,
        *,
        bint by_character=False,
        Trie whole_symbols=None,
        str mark="",
        bint fuse=False,
        bytes unused=None,
        **options,
    ):
        self.by_character, self.whole_symbols, self.fuse = by_character, whole_symbols, fuse
        self.mark_bytes = mark[:1].encode()
        self.mark, self.mark_size = self.mark_bytes, len(self.mark_bytes)
        if unused is not None:
            self.unused = self.unused_flags = unused.ljust(vocabulary.size, b"\0")

    cdef uint32_t unit_size(self, const uint8_t* text, uint32_t size) noexcept nogil:
        cdef uint32_t end = char_size(text[0])
        if self.by_character:
            if self.whole_symbols is None:
                return end
            return max(end, self.whole_symbols.longest(text, size, NULL).size)
        if not self.mark_size:
            return size
        while end < size and memcmp(text + end, self.mark, self.mark_size):
            end += char_size(text[end])
        return end

    cdef int encode(self, Word* words, size_t count, Context* context) except -1 nogil:
        cdef Word* word
        cdef uint32_t at, size
        cdef int32_t token
        cdef size_t i
        for i in range(count):
            word = words + i
            word.tokens = <Token*>arena_take(&context.arena, word.size * sizeof(Token))
            word.count = at = 0
            while at < word.size:
                size = self.unit_size(word.text + at, word.size - at)
                token = self.find(word.text + at, size, context)
                if token == NO_TOKEN or (self.unused and self.unused[token]):
                    token = UNKNOWN if self.fuse else self.unknown_id(word.text + at, size)
                word.tokens[word.count] = Token(token, at, at + size)
                word.count += 1
                at += size
                account(context, size)
            if self.fuse:
                self.settle_unknowns(word, False, context)
        return 0

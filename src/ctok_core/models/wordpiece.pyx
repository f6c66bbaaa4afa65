"""WordPiece: take the longest token that starts the word, then the longest continuation, and so on.

If any position has no piece, the whole word is one unknown token.
"""

cimport cython
from libc.stdint cimport uint8_t

from ctok_core.memory cimport arena_take
from ctok_core.models.model cimport Token
from ctok_core.pieces cimport account
from ctok_core.trie cimport Match
from ctok_core.utf8 cimport count_chars
from ctok_core.vocabulary cimport NO_TOKEN, Vocabulary


cdef enum:
    LONG_PIECE = 16  # bytes


@cython.final
cdef class WordPiece(Model):
    """Pieces after the first are spelled with `prefix`. A word over `max_chars` is unknown."""

    def __cinit__(self, Vocabulary vocabulary, *, str prefix not None, size_t max_chars, **options):
        self.first_pieces = Trie(vocabulary)
        self.later_pieces = Trie(vocabulary, prefix) if prefix else self.first_pieces
        self.max_chars = max_chars

    cdef int encode(self, Word* words, size_t count, Context* context) except -1 nogil:
        cdef Word* word
        cdef bint too_long
        cdef size_t i
        for i in range(count):
            word = words + i
            if not i:
                self.expect_word(word)
            if i + 1 < count:
                self.expect_word(word + 1)
            too_long = (
                word.size > self.max_chars and count_chars(word.text, word.size) > self.max_chars
            )
            word.tokens = <Token*>arena_take(
                &context.arena, (1 if too_long else word.size) * sizeof(Token)
            )
            if too_long or self.match_pieces(word, context) < word.size:
                word.tokens[0] = Token(self.unknown_id(word.text, word.size), 0, word.size)
                word.count = 1
            account(context, word.size)
        return 0

    cdef inline void expect_word(self, const Word* word) noexcept nogil:
        self.first_pieces.expect(word.text, min(word.size, <uint32_t>LONG_PIECE))

    cdef uint32_t match_pieces(self, Word* word, Context* context) noexcept nogil:
        """Add pieces for as long as one matches, and return how many bytes they cover."""
        cdef const uint8_t* forbidden = self.forbidden_ids(context)
        cdef Match found = self.first_pieces.longest(word.text, word.size, forbidden)
        cdef uint32_t at = 0
        word.count = 0
        while found.token != NO_TOKEN:
            word.tokens[word.count] = Token(found.token, at, at + found.size)
            word.count += 1
            at += found.size
            found = self.later_pieces.longest(word.text + at, word.size - at, forbidden)
        return at

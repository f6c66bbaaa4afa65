"""Cuts added tokens out of the text: leftmost first, and there the longest."""

cimport cython
from libc.stdint cimport int32_t, uint8_t, uint32_t

from ctok_core.char_table cimport CharTable
from ctok_core.pieces cimport ERROR, TEXT, Context, Piece, Pieces, add_part
from ctok_core.stages.stage cimport Splitter
from ctok_core.stages.starts cimport Starts, add_start, next_start
from ctok_core.trie cimport Match, Trie
from ctok_core.utf8 cimport previous_char, read_char
from ctok_core.vocabulary cimport NO_TOKEN, Vocabulary


cdef struct Rule:
    int32_t id
    uint8_t special, single_word, lstrip, rstrip


class SpecialTokenFound(ValueError):
    """The text spells a special token, and the call forbids that."""


cdef int refuse(Vocabulary spellings, int32_t index) except -1 with gil:
    raise SpecialTokenFound(spellings.token(index))


cdef inline bint is_in(CharTable chars, const uint8_t* text) noexcept nogil:
    cdef uint32_t code = 0
    read_char(text, &code)
    return chars.get(code)


@cython.final
cdef class AddedTokens(Splitter):
    """`rules` has, for each of `spellings`, an int32 id and four one-byte flags as in Rule."""

    cdef Vocabulary spellings
    cdef Trie trie
    cdef bytes rule_bytes
    cdef const Rule* rules
    cdef CharTable spaces, word_characters
    cdef Starts starts

    def __cinit__(
        self,
        Vocabulary spellings not None,
        bytes rules not None,
        CharTable spaces not None,
        CharTable word_characters not None,
    ):
        cdef uint32_t index
        if len(rules) != spellings.size * sizeof(Rule):
            raise ValueError("each added token needs one rule")
        self.spellings, self.trie = spellings, Trie(spellings)
        self.rule_bytes, self.rules = rules, <const Rule*><const char*>rules
        self.spaces, self.word_characters = spaces, word_characters
        for index in range(spellings.size):
            if spellings.size_of(index):
                add_start(&self.starts, spellings.text_of(index), spellings.size_of(index))

    cdef int apply(self, Pieces* pieces, Context* context) except -1 nogil:
        cdef const Piece* piece
        cdef size_t i
        for i in range(pieces.count):  # most batches have no token, and need no new list
            piece = pieces.items + i
            if next_start(&self.starts, piece.text, 0, piece.size) < piece.size:
                return Splitter.apply(self, pieces, context)
        return 0

    cdef int split(self, const Piece* piece, Pieces* parts, Context* context) except -1 nogil:
        cdef const uint8_t* text = piece.text
        cdef uint32_t done = 0, at = 0, start, end, code = 0, width
        cdef const Rule* rule
        cdef Match found
        while True:
            start = next_start(&self.starts, text, at, piece.size)
            if start == piece.size:
                return add_part(parts, piece, done, piece.size, &context.arena)
            found = self.trie.longest(text + start, piece.size - start, NULL)
            if found.token == NO_TOKEN:
                at = start + 1
                continue
            rule = self.rules + found.token
            at = end = start + found.size
            if rule.special and context.special == TEXT:
                continue
            if rule.single_word and (
                (start and is_in(self.word_characters, text + previous_char(text, start)))
                or (end < piece.size and is_in(self.word_characters, text + end))
            ):
                continue
            if rule.special and context.special == ERROR:
                refuse(self.spellings, found.token)
            while (
                rule.lstrip
                and start > done
                and is_in(self.spaces, text + previous_char(text, start))
            ):
                start = previous_char(text, start)
            if rule.rstrip:
                end = max(end, done)  # those are spaces, already taken by an earlier token
                while end < piece.size:
                    width = read_char(text + end, &code)
                    if not self.spaces.get(code):
                        break
                    end += width
            if rule.lstrip and start < done:  # it lies in spaces that an earlier token took
                start = done
                if end <= done:
                    continue
            add_part(parts, piece, done, start, &context.arena)
            add_part(parts, piece, start, end, &context.arena)
            parts.items[parts.count - 1].token = rule.id
            done = end

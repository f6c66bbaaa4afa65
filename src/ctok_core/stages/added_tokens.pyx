"""Cuts added tokens out of the text: leftmost first, and there the longest."""

cimport cython
from libc.stdint cimport int32_t, uint8_t, uint32_t
from libc.string cimport memchr

from ctok_core.char_table cimport CharTable
from ctok_core.pieces cimport ERROR, TEXT, Context, Piece, Pieces, add_part
from ctok_core.stages.stage cimport Splitter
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
    cdef uint8_t[256] starts_token
    cdef int only_start  # the byte that all tokens start with, or -1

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
            self.starts_token[spellings.text_of(index)[0]] |= spellings.size_of(index) > 0
        starts = [byte for byte in range(256) if self.starts_token[byte]]
        self.only_start = starts[0] if len(starts) == 1 else -1

    cdef inline uint32_t next_start(self, const Piece* piece, uint32_t at) noexcept nogil:
        cdef const uint8_t* found
        if self.only_start >= 0:
            found = <const uint8_t*>memchr(piece.text + at, self.only_start, piece.size - at)
            return found - piece.text if found else piece.size
        while at < piece.size and not self.starts_token[piece.text[at]]:
            at += 1
        return at

    cdef int apply(self, Pieces* pieces, Context* context) except -1 nogil:
        cdef size_t i
        for i in range(pieces.count):  # most batches have no token, and need no new list
            if self.next_start(pieces.items + i, 0) < pieces.items[i].size:
                return Splitter.apply(self, pieces, context)
        return 0

    cdef int split(self, const Piece* piece, Pieces* parts, Context* context) except -1 nogil:
        cdef const uint8_t* text = piece.text
        cdef uint32_t done = 0, at = 0, start, end, code = 0, width
        cdef const Rule* rule
        cdef Match found
        while True:
            start = self.next_start(piece, at)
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

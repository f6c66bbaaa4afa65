"""The two ways to apply a charsmap: that of tokenizers, and SentencePiece's own."""

cimport cython
from libc.stdint cimport uint8_t, uint32_t
from libc.string cimport memcmp, memcpy

from ctok_core.char_table cimport CharTable
from ctok_core.pieces cimport Context, Piece, Span, account
from ctok_core.stages.charsmap cimport Charsmap, Rule
from ctok_core.stages.stage cimport (
    Rewriter,
    Writer,
    finish_writing,
    start_writing,
    write_copy,
    write_new,
)
from ctok_core.trie cimport Trie
from ctok_core.utf8 cimport char_size, count_chars, previous_char, read_char


cdef enum:
    # The automaton that finds grapheme clusters starts in state 0.
    CLASSES = 32
    STATES = 128
    BREAK = STATES  # added to a move if a cluster starts with the character

    LONGEST_CLUSTER = 5  # in bytes, that is replaced as a whole

CLUSTER_CLASSES = CLASSES
CLUSTER_BREAK = BREAK


cdef struct Scan:
    uint32_t at
    uint32_t state


cdef int write_by_character(
    Writer* writer, const Rule* rule, uint32_t start, uint32_t end
) except -1 nogil:
    """Pair new and old characters off, sharing the last old one. Return whether it was shared."""
    cdef uint32_t at = 0, width
    while at < rule.size:
        width = char_size(rule.text[at])
        if start + char_size(writer.piece.text[start]) == end:
            write_new(writer, rule.text + at, rule.size - at, start)
            return at + width < rule.size
        write_new(writer, rule.text + at, width, start)
        start += char_size(writer.piece.text[start])
        at += width
    return False


cdef uint32_t skip_chars(const Piece* piece, uint32_t at, size_t count) noexcept nogil:
    while count and at < piece.size:
        at += char_size(piece.text[at])
        count -= 1
    return at


@cython.final
cdef class ByCluster(Rewriter):
    """Replaces a short grapheme cluster by the shortest key's text, and others by character.

    `moves` has a row of CLUSTER_CLASSES bytes for each state.
    """

    cdef Charsmap charsmap
    cdef CharTable classes
    cdef uint8_t moves[STATES][CLASSES]

    def __cinit__(self, Charsmap charsmap not None, CharTable classes not None, bytes moves):
        self.charsmap, self.classes = charsmap, classes
        memcpy(self.moves, <const char*>moves, min(<size_t>len(moves), sizeof(self.moves)))

    cdef inline bint step(self, Scan* scan, const uint8_t* text) noexcept nogil:
        """Pass a character, and return whether it starts a cluster."""
        cdef uint32_t code
        scan.at += read_char(text + scan.at, &code)
        cdef uint32_t move = self.moves[scan.state][self.classes.get(code) % CLASSES]
        scan.state = move % STATES
        return move & BREAK

    cdef uint32_t unit_end(self, const Piece* piece, uint32_t start, Scan* behind) noexcept nogil:
        """Return the end of the short cluster at `start`, or failing that of the character."""
        cdef Scan ahead = Scan(start, 0)
        self.step(&ahead, piece.text)
        cdef uint32_t character_end = ahead.at, end = ahead.at
        while end < piece.size and not self.step(&ahead, piece.text):
            end = ahead.at
            if end - start > LONGEST_CLUSTER:
                return character_end
        if end == character_end:
            return end
        # Only now does it matter whether a cluster really starts here.
        while behind.at < start:
            self.step(behind, piece.text)
        return end if self.step(behind, piece.text) else character_end

    cdef int rewrite(self, Piece* piece, Context* context) except -1 nogil:
        cdef uint32_t at = self.charsmap.next_stop(piece.text, 0, piece.size)
        if at == piece.size:
            return 0
        cdef Writer writer = start_writing(piece, context)
        cdef Scan behind = Scan(0, 0)
        cdef size_t origin_length = count_chars(piece.text, piece.origin)
        cdef uint32_t copied = 0, end
        cdef bint expanded = False
        cdef Rule rule
        while at < piece.size:
            end = self.unit_end(piece, at, &behind)
            rule = self.charsmap.match(piece.text + at, end - at, False)
            if rule.key_size:
                write_copy(&writer, copied, at)
                # tokenizers misaligns text at a deletion. Spans are put right, but the origin
                # decides ids: it moves past leading deletions, and the end of an expansion
                # counts as the deleted character after it.
                if not rule.size and not writer.size:
                    piece.origin = skip_chars(piece, end, origin_length) if origin_length else 0
                elif not rule.size and expanded and copied == at == piece.origin:
                    writer.origin = previous_char(writer.text, writer.size)
                expanded = write_by_character(&writer, &rule, at, end)
                at = copied = end
            else:
                at += char_size(piece.text[at])
            at = self.charsmap.next_stop(piece.text, at, piece.size)
        if copied:
            write_copy(&writer, copied, at)
            finish_writing(&writer)
        return 0


@cython.final
cdef class ByLongestMatch(Rewriter):
    """SentencePiece's normalizer. The charsmap must watch spaces and the starts of `symbols`.

    Symbols bypass the charsmap. Spaces are written as `space`, and if `collapses`, once for a
    run and not at the ends. A byte's span starts where the match that made it does.
    """

    cdef Charsmap charsmap
    cdef Trie symbols
    cdef uint8_t space[4]
    cdef uint32_t space_size
    cdef bint collapses, adds_prefix, adds_suffix

    def __cinit__(
        self,
        Charsmap charsmap not None,
        Trie symbols,
        Py_UCS4 space,
        bint collapses,
        bint adds_prefix,
        bint adds_suffix,
    ):
        cdef bytes spelled = chr(space).encode()
        self.space_size = len(spelled)
        memcpy(self.space, <const char*>spelled, self.space_size)
        self.charsmap, self.symbols = charsmap, symbols
        self.collapses, self.adds_prefix, self.adds_suffix = collapses, adds_prefix, adds_suffix

    cdef inline Rule rule_at(self, const Piece* piece, uint32_t at) noexcept nogil:
        cdef const uint8_t* text = piece.text + at
        cdef uint32_t size = 0
        cdef Rule rule
        if self.symbols is not None:
            size = self.symbols.longest(text, piece.size - at, NULL).size
        if not size:
            rule = self.charsmap.match(text, piece.size - at, True)
            if rule.key_size:
                return rule
            size = char_size(text[0])
        return Rule(size, size, text)

    cdef inline int write_rule(
        self, Writer* writer, const Rule* rule, uint32_t source, bint after_space
    ) except -1 nogil:
        """Return whether the text now ends with a space that swallows the next."""
        cdef uint32_t at = 0, start
        while after_space and at < rule.size and rule.text[at] == b" ":
            at += 1
        while at < rule.size:
            if rule.text[at] == b" ":
                write_new(writer, self.space, self.space_size, source)
                after_space = self.collapses
                at += 1
            else:
                start = at
                while at < rule.size and rule.text[at] != b" ":
                    at += 1
                write_new(writer, rule.text + start, at - start, source)
                after_space = False
        return after_space

    cdef int write_dummy(self, Writer* writer, uint32_t source, uint32_t place) except -1 nogil:
        """Add a space that stands for no text, and whose span is empty."""
        write_new(writer, self.space, self.space_size, source)
        cdef size_t i
        if writer.spans:
            for i in range(writer.size - self.space_size, writer.size):
                writer.spans[i] = Span(place, place)
        return 0

    cdef int rewrite(self, Piece* piece, Context* context) except -1 nogil:
        cdef Writer writer = start_writing(piece, context)
        cdef uint32_t at = 0, stop
        cdef bint after_space = self.collapses and not piece.continues
        cdef Rule rule
        while after_space:
            if at == piece.size:
                finish_writing(&writer)
                return 0
            rule = self.rule_at(piece, at)
            if rule.size != 1 or rule.text[0] != b" ":
                break
            at += rule.key_size
        if self.adds_prefix and not piece.continues:
            self.write_dummy(&writer, at, piece.spans[at].start if piece.spans else 0)
        while at < piece.size:
            stop = self.charsmap.next_stop(piece.text, at, piece.size)
            if at < stop:
                if stop - at == piece.size and not writer.size and self.leaves_end(piece):
                    return 0
                write_copy(&writer, at, stop)
                at, after_space = stop, False
            if at < piece.size:
                rule = self.rule_at(piece, at)
                after_space = self.write_rule(&writer, &rule, at, after_space)
                at += rule.key_size
                if self.symbols is not None:
                    account(context, self.symbols.longest_key)
        self.write_end(&writer)
        finish_writing(&writer)
        return 0

    cdef inline bint ends_in_space(self, const uint8_t* text, size_t size) noexcept nogil:
        return (
            size >= self.space_size
            and text[size - 1] == self.space[self.space_size - 1]
            and memcmp(text + size - self.space_size, self.space, self.space_size) == 0
        )

    cdef inline bint leaves_end(self, const Piece* piece) noexcept nogil:
        return not (self.adds_suffix or self.ends_in_space(piece.text, piece.size))

    cdef int write_end(self, Writer* writer) except -1 nogil:
        """Trim the end, and make the last span reach to where the text is then taken to end."""
        cdef const Piece* piece = writer.piece
        cdef uint32_t end = piece.spans[piece.size - 1].end if piece.spans else 0
        while self.collapses and self.ends_in_space(writer.text, writer.size):
            writer.size -= self.space_size
            writer.origin = min(writer.origin, writer.size)
            if writer.spans:
                end = writer.spans[writer.size].start
        if self.adds_suffix:
            return self.write_dummy(writer, piece.size - 1, end)
        cdef size_t i
        if writer.spans and writer.size:
            for i in range(previous_char(writer.text, writer.size), writer.size):
                writer.spans[i].end = end
        return 0

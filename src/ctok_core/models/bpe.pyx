"""Byte-pair encoding: start from bytes or characters, and merge the best-ranked pair, leftmost on
ties, until none is left.

merge_with_queue() is that algorithm, for a word of any length. Short words, which are nearly all,
go to the `lanes` module instead, which merges many at a time.
"""

cimport cython
from libc.stdlib cimport free
from libc.string cimport memcpy, memset

from ctok_core.chance cimport draw
from ctok_core.memory cimport allocate, arena_take
from ctok_core.models.lanes cimport LANE_SYMBOLS, LANES, merge_short_words
from ctok_core.models.model cimport UNKNOWN
from ctok_core.models.pairs cimport NO_RANK, rank_of_pair, result_of
from ctok_core.models.queue cimport Queue, pop, push
from ctok_core.pieces cimport Piece, account
from ctok_core.trie cimport Match
from ctok_core.utf8 cimport char_size, read_char
from ctok_core.vocabulary cimport NO_TOKEN, Vocabulary


cdef extern from "Python.h" nogil:
    const char* bytes_text "PyBytes_AS_STRING" (object)
    Py_ssize_t bytes_size "PyBytes_GET_SIZE" (object)


cdef enum:
    NO_LINK = -1


cdef struct Link:
    int32_t previous
    int32_t next
    uint32_t rank  # of the pair that starts here


cdef bint drops_out(uint64_t item, Queue* queue, Queue* skipped, Extras* extras) noexcept nogil:
    """Skip a candidate by chance. If `skipped` has room, retry it after the next that is not."""
    if extras.dropout and draw(extras.random) < extras.dropout:
        if skipped.items:
            skipped.items[skipped.count] = item
            skipped.count += 1
        return True
    while skipped.count:
        skipped.count -= 1
        item = skipped.items[skipped.count]
        push(queue, item >> 32, <uint32_t>item)
    return False


cdef inline bint looks_wide(const Word* word) noexcept nogil:
    """Guess whether most of a word's bytes, all of which have tokens, are beyond ASCII."""
    return word.text[word.size // 2] & word.text[word.size - 1] & 0x80 and word.count == word.size


@cython.final
cdef class BPE(Model):
    """The vocabulary holds raw bytes with `reads_bytes`, and else text.

    `prefix` marks characters after the first and `suffix` the last. `keeps_whole_words` looks a
    word up before merging. With `as_sentencepiece`, unknown characters are settled after merging;
    `whole_symbols` are taken first; ids from `real_ids` up are unknown characters that may still
    merge; and tokens flagged in `unused` fall apart again if they survive, or else are unknown.
    """

    def __cinit__(
        self,
        Vocabulary vocabulary,
        *,
        PairRanks ranks not None,
        Junctions junctions=None,
        HeadStart head_start=None,
        bint reads_bytes=False,
        str prefix="",
        str suffix="",
        bint keeps_whole_words=False,
        bint fuse_unk=False,
        bint as_sentencepiece=False,
        Trie whole_symbols=None,
        real_ids=None,
        bytes unused=None,
        **options,
    ):
        cdef uint32_t token, code = 0, size
        self.ranks, self.junctions, self.whole_symbols = ranks, junctions, whole_symbols
        self.head_start = head_start if reads_bytes else None
        self.reads_bytes, self.keeps_whole_words = reads_bytes, keeps_whole_words
        self.prefix, self.suffix = prefix.encode(), suffix.encode()
        self.fuse_unk, self.as_sentencepiece = fuse_unk, as_sentencepiece
        self.has_shortcuts = keeps_whole_words or junctions is not None
        self.real_ids = vocabulary.size if real_ids is None else real_ids
        if unused is not None:
            self.unused = self.unused_flags = unused.ljust(vocabulary.size, b"\0")
        size = 0x100 if reads_bytes else 0x10000
        self.first_symbols = <int32_t*>allocate(size, sizeof(int32_t))
        memset(self.first_symbols, NO_TOKEN, size * sizeof(int32_t))
        for token in range(vocabulary.size):
            size = vocabulary.size_of(token)
            if reads_bytes and size == 1:
                self.first_symbols[vocabulary.text_of(token)[0]] = token
            elif not reads_bytes and 0 < size < 4:
                if read_char(vocabulary.text_of(token), &code) == size:
                    self.first_symbols[code] = token
        if reads_bytes:
            for code in range(0xF5):  # UTF-8 has no later byte, nor C0 or C1
                self.drops_bytes |= self.first_symbols[code] == NO_TOKEN and code >> 1 != 0xC0 >> 1
            self.byte_pair_ranks = <uint32_t*>allocate(0x10000, sizeof(uint32_t))
            for code in range(0x10000):
                self.byte_pair_ranks[code] = rank_of_pair(
                    &ranks.table,
                    min(<uint32_t>self.first_symbols[code & 0xFF], <uint32_t>UNKNOWN),
                    min(<uint32_t>self.first_symbols[code >> 8], <uint32_t>UNKNOWN),
                )

    def __dealloc__(self):
        free(self.first_symbols)
        free(self.byte_pair_ranks)

    cdef void expect(self, const Piece* pieces, size_t count) noexcept nogil:
        if self.keeps_whole_words:
            self.vocabulary.expect(pieces, count)

    cdef int32_t whole_word(
        self, const uint8_t* text, uint32_t size, Context* context
    ) noexcept nogil:
        return self.find(text, size, context) if self.keeps_whole_words else NO_TOKEN

    cdef size_t fragment(self, const uint8_t* text, uint32_t size, uint32_t* ends) noexcept nogil:
        if self.junctions is None or (self.drops_bytes and self.loses_bytes(text, size)):
            return Model.fragment(self, text, size, ends)
        return self.junctions.fragment(text, size, ends)

    cdef bint loses_bytes(self, const uint8_t* text, uint32_t size) noexcept nogil:
        """The neighbours of a byte without a token meet, which the junctions do not foresee."""
        cdef uint32_t at
        for at in range(size):
            if self.first_symbols[text[at]] == NO_TOKEN:
                return True
        return False

    cdef int encode(self, Word* words, size_t count, Context* context) except -1 nogil:
        cdef Word* short_words[LANES]
        cdef size_t i, filled = 0
        for i in range(count):
            self.start(words + i, context)
            if self.head_start is not None and looks_wide(words + i):
                self.head_start.join_characters(words + i)
            if words[i].count > LANE_SYMBOLS:
                self.merge_with_queue(words + i, 1, context)
            elif words[i].count > 1:
                short_words[filled] = words + i
                filled += 1
            if filled == LANES or (filled and i + 1 == count):
                merge_short_words(
                    short_words, filled, &self.ranks.table, self.byte_pair_ranks, self.vocabulary
                )
                account(context, 64 * filled)
                filled = 0
        if self.as_sentencepiece or self.forbidden_ids(context):
            for i in range(count):
                self.finish(words + i, context)
        return 0

    # The first symbols

    cdef int start(self, Word* word, Context* context) except -1 nogil:
        if self.reads_bytes:
            return self.start_from_bytes(word, context)
        return self.start_from_characters(word, context)

    cdef int start_from_bytes(self, Word* word, Context* context) except -1 nogil:
        """A byte without a token vanishes."""
        cdef Token* tokens = <Token*>arena_take(&context.arena, word.size * sizeof(Token))
        cdef const uint8_t* text = word.text
        cdef const int32_t* symbols = self.first_symbols
        cdef uint32_t at, count = 0
        for at in range(word.size):
            tokens[count] = Token(symbols[text[at]], at, at + 1)
            count += symbols[text[at]] != NO_TOKEN
        word.tokens, word.count = tokens, count
        return 0

    cdef int32_t symbol_of(
        self, const uint8_t* text, uint32_t size, const Context* context
    ) noexcept nogil:
        cdef uint32_t code = 0
        if size > 3 or read_char(text, &code) != size or self.forbidden_ids(context):
            return self.find(text, size, context)
        return self.first_symbols[code]

    cdef int start_from_characters(self, Word* word, Context* context) except -1 nogil:
        """A character without a token becomes its bytes' tokens, or unknown, or vanishes."""
        cdef size_t affixes = bytes_size(self.prefix) + bytes_size(self.suffix)
        cdef size_t room = word.size * (1 + affixes)
        cdef Token* tokens = <Token*>arena_take(&context.arena, room * sizeof(Token))
        cdef uint8_t* spelling = <uint8_t*>arena_take(&context.arena, affixes + 4)
        cdef Token unknown = Token(0, 0, 0)  # waits, as in tokenizers, for the next known character
        cdef uint32_t at, end = 0, count = 0, size, i
        cdef const uint8_t* text
        cdef int32_t symbol
        cdef Match whole
        while end < word.size:
            at = end
            text, size = word.text + at, char_size(word.text[at])
            if self.whole_symbols is not None:
                whole = self.whole_symbols.longest(
                    text, word.size - at, self.forbidden_ids(context)
                )
                size = max(size, whole.size)
            end = at + size
            if affixes:
                size = put_affixes(self, text, size, at > 0, end == word.size, spelling)
                text = spelling
            symbol = self.symbol_of(text, size, context)
            if symbol != NO_TOKEN or self.as_sentencepiece:
                if unknown.end:
                    tokens[count], unknown.end = unknown, 0
                    count += 1
                tokens[count] = Token(min(<uint32_t>symbol, <uint32_t>UNKNOWN), at, end)
                count += 1
            elif self.has_bytes(text, size):
                for i in range(size):
                    tokens[count] = Token(self.byte_ids[text[i]], at, end)
                    count += 1
            elif unknown.end and self.fuse_unk:
                unknown.end = end
            elif self.unk_token is not None:
                if unknown.end:
                    tokens[count] = unknown
                    count += 1
                unknown = Token(self.unknown_id(text, size), at, end)
        tokens[count] = unknown
        word.tokens, word.count = tokens, count + (unknown.end != 0)
        return 0

    # Merging

    cdef int merge_with_queue(
        self, Word* word, uint32_t fewest, Context* context, Extras* extras=NULL
    ) except -1 nogil:
        """Merge until no pair has a rank, or only `fewest` tokens are left."""
        cdef const uint8_t* forbidden = self.forbidden_ids(context)
        cdef Token* tokens = word.tokens
        cdef int32_t count = word.count, left, right, at
        cdef Link* links = <Link*>arena_take(&context.arena, count * sizeof(Link))
        cdef Queue queue = Queue(<uint64_t*>arena_take(&context.arena, <size_t>count * 16), 0)
        cdef uint64_t item
        cdef uint32_t result
        cdef Queue skipped = Queue(NULL, 0)
        if extras and not self.as_sentencepiece:
            skipped.items = <uint64_t*>arena_take(&context.arena, <size_t>count * 16)
        for at in range(count):
            links[at] = Link(at - 1, at + 1, NO_RANK)
            if at + 1 < count:
                offer(self.ranks, &queue, tokens, links, at)
            account(context, 4)
        while queue.count and word.count > fewest:
            item = pop(&queue)
            account(context, 16)
            if extras and drops_out(item, &queue, &skipped, extras):
                continue
            left = <int32_t>item
            if links[left].rank != item >> 32:  # one of its symbols has merged since
                continue
            right = links[left].next
            result = result_of(
                &self.ranks.table, self.vocabulary, item >> 32, word, tokens + left, tokens + right
            )
            if forbidden and forbidden[result]:
                continue
            if extras and extras.log:
                extras.log.rank, extras.log.position = item >> 32, left
                extras.log.left, extras.log.right = tokens[left].id, tokens[right].id
                extras.log.result = Token(result, tokens[left].start, tokens[right].end)
                extras.log += 1
            tokens[left].id, tokens[left].end = result, tokens[right].end
            links[left].rank = links[right].rank = NO_RANK
            links[left].next = links[right].next
            word.count -= 1
            if links[left].next < count:
                links[links[left].next].previous = left
                offer(self.ranks, &queue, tokens, links, left)
            if links[left].previous != NO_LINK:
                offer(self.ranks, &queue, tokens, links, links[left].previous)
        left = 0
        for at in range(word.count):
            tokens[at] = tokens[left]
            left = links[left].next
        return 0

    # Afterwards

    cdef int finish(self, Word* word, Context* context) except -1 nogil:
        """Deal with the rare tokens that must not stay."""
        cdef const uint8_t* forbidden = self.forbidden_ids(context)
        cdef bint has_unknown = False, has_unused = False, has_forbidden = False
        cdef uint32_t i, token
        cdef Token* tokens
        cdef Token* end
        for i in range(word.count):
            token = word.tokens[i].id
            if token >= self.real_ids:
                has_unknown = True
            else:
                has_unused |= self.unused != NULL and self.unused[token] != 0
                has_forbidden |= forbidden != NULL and forbidden[token] != 0
        if has_forbidden:
            self.start(word, context)
            self.merge_with_queue(word, 1, context)
        if not (has_unknown or has_unused or has_forbidden):
            return 0
        if self.unused:
            end = tokens = <Token*>arena_take(&context.arena, word.size * sizeof(Token))
            for i in range(word.count):
                end = self.split_unused(word, word.tokens[i], end, context)
            word.tokens, word.count = tokens, end - tokens
        if self.as_sentencepiece:
            for i in range(word.count):
                token = word.tokens[i].id
                if token >= self.real_ids or (self.unused and self.unused[token]):
                    word.tokens[i].id = UNKNOWN
            self.settle_unknowns(word, False, context)
        return 0

    cdef Token* split_unused(
        self, const Word* word, Token token, Token* out, Context* context
    ) except NULL nogil:
        """Write a token, or if it is unused the two that made it, and return the end."""
        cdef Word part = Word(word.text + token.start, token.end - token.start, 0, NULL, 0)
        cdef Token half
        cdef uint32_t i
        if token.id < self.real_ids and self.unused[token.id]:
            self.start(&part, context)
            self.merge_with_queue(&part, 2, context)
        if part.count != 2:
            out[0] = token
            return out + 1
        for i in range(2):
            half = part.tokens[i]
            half.start += token.start
            half.end += token.start
            out = self.split_unused(word, half, out, context)
        return out


cdef inline void offer(
    PairRanks ranks, Queue* queue, const Token* tokens, Link* links, int32_t left
) noexcept nogil:
    links[left].rank = rank_of_pair(&ranks.table, tokens[left].id, tokens[links[left].next].id)
    if links[left].rank != NO_RANK:
        push(queue, links[left].rank, left)


cdef uint32_t put_affixes(
    BPE model, const uint8_t* text, uint32_t size, bint continues, bint is_last, uint8_t* out
) noexcept nogil:
    cdef size_t before = bytes_size(model.prefix) if continues else 0
    cdef size_t after = bytes_size(model.suffix) if is_last else 0
    memcpy(out, bytes_text(model.prefix), before)
    memcpy(out + before, text, size)
    memcpy(out + before + size, bytes_text(model.suffix), after)
    return before + size + after

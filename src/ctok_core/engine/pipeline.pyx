"""Encodes the chunks that the cache does not know: all of them through the stages, then the model.

Long words are first cut into fragments where the model allows it. Fragments, and the words of a
chunk that has several, repeat far more often than their chunks, so they are cached as well.
"""

cimport cython
from libc.stdint cimport uint8_t, uint64_t
from libc.string cimport memset

from ctok_core.engine.cache cimport Entry
from ctok_core.engine.queries cimport (
    SHORT_KEY,
    aim,
    is_phrase,
    is_worth_keeping,
    locate,
    probe,
    recall,
    remember,
)
from ctok_core.engine.values cimport Value, value_of
from ctok_core.engine.workspace cimport RECORD, Record, room_for, write_values
from ctok_core.memory cimport Arena, arena_reset, arena_take
from ctok_core.models.model cimport DELICATE, Token, Word
from ctok_core.models.unigram cimport Unigram
from ctok_core.pieces cimport TEXT, Span, account, add_piece
from ctok_core.stages.chain cimport add_spans
from ctok_core.utf8 cimport char_size
from ctok_core.vocabulary cimport EXPECTED_AT_ONCE, NO_TOKEN


cdef enum:
    BATCH = 256  # fragments
    MANY = 8  # tokens; a chunk with more seldom comes again, and its fragments will do
    LONG_RUN = 3  # from here on, a run's fragments are worth looking up together


cdef inline int make_piece(
    const Query* chunk, uint32_t index, Piece* piece, Context* context
) except -1 nogil:
    piece[0] = Piece(chunk.text, NULL, chunk.size, index, NO_TOKEN, 0, True)
    if chunk.tag & STARTS_TEXT:
        piece.origin, piece.continues = char_size(chunk.text[0]), False
    return add_spans(piece, context) if chunk.tag & ALIGNED else 0


cdef inline size_t put_last(Query** chunks, size_t count, Matcher bypass) noexcept nogil:
    """Move the chunks that match to the end, and return the number of the others."""
    cdef size_t i, others = 0
    cdef Query* chunk
    for i in range(count):
        chunk = chunks[i]
        chunks[i], chunks[others] = chunks[others], chunk
        others += not bypass.matches_whole(chunk.text, chunk.size)
    return others


cdef inline void swap_arenas(Workspace space) noexcept nogil:
    """Switch to scratch memory that can be reset while the pieces live on, or back."""
    cdef Arena other = space.spare_arena
    space.spare_arena = space.context.arena
    space.context.arena = other


cdef inline bint has_sibling(const Pieces* pieces, size_t i) noexcept nogil:
    """Say whether another piece comes from the same chunk."""
    cdef const Piece* piece = pieces.items + i
    return (i > 0 and (piece - 1).chunk == piece.chunk) | (
        i + 1 < pieces.count and (piece + 1).chunk == piece.chunk
    )


cdef inline Query* ask(
    Query* query, const Run* run, size_t fragment, uint8_t tag, Value* values
) noexcept nogil:
    """Fill in the query for a fragment, and return the next."""
    query.text = run.piece.text + run.cuts[fragment]
    query.size = run.cuts[fragment + 1] - run.cuts[fragment]
    query.tag, query.value = tag, values + fragment
    query.cached = run.cached & is_worth_keeping(query.text, query.size)
    return query + 1


cdef inline void copy_ids(const Word* word, uint32_t* ids) noexcept nogil:
    cdef uint32_t i
    for i in range(word.count):
        ids[i] = word.tokens[i].id


cdef int add_records(
    Output* output, const Word* word, const Span* spans, uint32_t number
) except -1 nogil:
    cdef Record* records = <Record*>room_for(output, RECORD * (<size_t>word.count + 1))
    cdef const Token* token
    cdef uint32_t i
    records[0] = Record(0, 0, number, NO_ID)
    for i in range(word.count):
        token = word.tokens + i
        records[i] = Record(spans[token.start].start, spans[token.end - 1].end, number, token.id)
    output.count += RECORD * <size_t>max(word.count, 1)
    return 0


cdef inline Word known_word(const Piece* piece, int32_t id, Token* token) noexcept nogil:
    token[0] = Token(id, 0, piece.size)
    return Word(piece.text, piece.size, 1, token, 0)


@cython.final
cdef class Pipeline:
    """A chunk that `bypass` matches whole needs none of the stages.

    `has_words` says that some stage splits the text, so that no word spans two chunks.
    `starts_matter` says that the first chunk of a text may encode otherwise than a later one.
    """

    def __cinit__(
        self,
        Chain stages not None,
        Matcher bypass,
        Model model not None,
        bint has_words,
        bint starts_matter,
    ):
        self.stages, self.bypass, self.model = stages, bypass, model
        self.has_words, self.starts_matter = has_words, starts_matter or not has_words
        self.carries_score = isinstance(model, Unigram) and model.carries_score

    cdef int resolve(self, Workspace space, const Misses* misses, bint aligned) except -1 nogil:
        """Give each chunk a value that lasts until the next call. This may reorder the list."""
        cdef Context* context = &space.context
        cdef size_t i, start = 0, count = misses.count
        cdef bint redone
        cdef Pieces pieces = Pieces(
            <Piece*>arena_take(&context.arena, count * sizeof(Piece)), 0, count
        )
        cdef Progress progress = Progress(<size_t*>arena_take(&context.arena, count * 8), 0, 0)
        cdef size_t staged = count
        if self.bypass is not None:
            staged = put_last(misses.items, count, self.bypass)
        memset(progress.ends, 0, count * sizeof(size_t))
        self.add_chunks(misses, 0, staged, &pieces, context)
        self.stages.apply(&pieces, context)
        self.add_chunks(misses, staged, count, &pieces, context)
        space.fresh.count = 0
        room_for(&space.fresh, 0)
        self.encode_pieces(space, &pieces, &progress, aligned)
        cdef Stretch* results = <Stretch*>arena_take(&context.arena, count * sizeof(Stretch))
        for i in range(count):
            results[i] = Stretch(start, max(progress.ends[i], start))
            start = results[i].end
        if self.carries_score or (self.model.has_delicate_fragments and not aligned):
            for i in range(count):
                redone = self.redo_if_delicate(space, misses.items[i], results + i)
                if not (redone or self.carries_score) and results[i].end - results[i].start > MANY:
                    misses.items[i].cached = False
        for i in range(count):
            misses.items[i].value[0] = value_of(
                space.fresh.items + results[i].start, results[i].end - results[i].start
            )
        return 0

    cdef int add_chunks(
        self, const Misses* misses, size_t first, size_t end, Pieces* pieces, Context* context
    ) except -1 nogil:
        cdef size_t i
        for i in range(first, end):
            if misses.items[i].cached or not self.carries_score:
                make_piece(misses.items[i], i, add_piece(pieces, &context.arena), context)
        return 0

    cdef bint redo_if_delicate(
        self, Workspace space, const Query* chunk, Stretch* result
    ) except -1 nogil:
        """Encode the chunk's words whole, or leave that to the driver if it has the score."""
        cdef Output* fresh = &space.fresh
        cdef bint delicate = self.carries_score and not chunk.cached
        cdef double score = 0
        cdef size_t i
        for i in range(result.start, result.end):
            delicate |= fresh.items[i] == NO_ID
        if delicate:
            result.start = fresh.count
            if self.carries_score:
                room_for(fresh, 1)[0] = NO_ID
                fresh.count += 1
            else:
                self.encode_after(space, chunk, &score, fresh)
            result.end = fresh.count
        return delicate

    cdef int encode_pieces(
        self, Workspace space, const Pieces* pieces, Progress* progress, bint aligned
    ) except -1 nogil:
        """Divide the pieces into runs of fragments, and write those a batch at a time."""
        cdef Run[BATCH] runs
        cdef Run* run = runs
        cdef const Piece* piece
        cdef size_t i, left, room = BATCH
        cdef bint shortcuts = self.model.has_shortcuts, costly = self.model.has_delicate_fragments
        for i in range(pieces.count):
            piece = pieces.items + i
            if shortcuts and not i % EXPECTED_AT_ONCE:
                self.model.expect(piece, min(pieces.count - i, <size_t>EXPECTED_AT_ONCE))
            run.piece, run.cuts, run.count, run.token = piece, run.uncut, 1, piece.token
            run.uncut[0], run.uncut[1] = 0, piece.size
            if shortcuts and piece.token == NO_TOKEN:
                self.divide(run, aligned, &space.context)
            # A chunk's only fragment will be cached as that chunk.
            run.cached = costly | (run.count > 1) | has_sibling(pieces, i)
            while True:
                left = run.count - min(run.count, room)
                run.count -= left
                room -= run.count
                run += 1
                if not room or (not left and i + 1 == pieces.count):
                    swap_arenas(space)
                    arena_reset(&space.context.arena)
                    if aligned:
                        self.write_records(space, runs, run - runs, progress)
                    else:
                        self.write_ids(space, runs, run - runs, progress)
                    swap_arenas(space)
                    account(&space.context, 8 * (BATCH - room))
                    if left:
                        runs[0] = (run - 1)[0]
                        runs[0].cuts += runs[0].count
                        runs[0].count = left
                    run, room = runs, BATCH
                if not left:
                    break
        return 0

    cdef int divide(self, Run* run, bint aligned, Context* context) except -1 nogil:
        cdef const Piece* piece = run.piece
        cdef uint32_t* cuts
        cdef bint worthwhile = piece.size > SHORT_KEY or is_phrase(piece.text, piece.size)
        if self.model.has_delicate_fragments:
            # Even a short word's fragments are worth finding in the cache, which has no offsets.
            worthwhile = not aligned
        if worthwhile:
            run.cuts = cuts = <uint32_t*>arena_take(&context.arena, <size_t>4 * piece.size + 4)
            cuts[0] = 0
            run.count = self.model.fragment(piece.text, piece.size, cuts + 1)
        if run.count == 1:
            run.token = self.model.whole_word(piece.text, piece.size, context)
        return 0

    cdef int write_ids(
        self, Workspace space, const Run* runs, size_t count, Progress* progress
    ) except -1 nogil:
        cdef Value[BATCH] values
        cdef uint32_t[BATCH + 1] missed
        cdef Query[BATCH] queries
        cdef uint64_t[BATCH] hashes
        cdef const Entry* entries[BATCH]
        cdef const Entry** likely = entries
        cdef Value* value = values
        cdef Query* query = queries
        cdef const Run* run
        cdef uint8_t tag = FRAGMENT | (STARTS_TEXT if space.context.special == TEXT else 0)
        cdef size_t i, k, aimed = 0
        for i in range(count):
            run = runs + i
            if run.count >= LONG_RUN:
                aim(space.table, run.piece.text, run.cuts, run.count, tag, value, hashes + aimed)
                aimed += run.count
            value += run.count
        if aimed:
            locate(space.table, hashes, aimed, entries)
        value = values
        for i in range(count):
            run = runs + i
            if run.token != NO_TOKEN:
                # An added token restarts a running score, which only the exact way can do.
                value[0] = Value(NO_ID if self.carries_score else run.token, 1ULL << 56)
            elif run.count < LONG_RUN:
                for k in range(run.count):
                    query = ask(query, run, k, tag, value)
            else:
                for k in range(probe(likely, value, 0, run.count, missed) - &missed[0]):
                    query = ask(query, run, missed[k], tag, value)
                likely += run.count
            value += run.count
        self.encode_fragments(space, queries, query - queries)
        value = values
        for i in range(count):
            write_values(&space.fresh, value, runs[i].count)
            progress.ends[runs[i].piece.chunk] = space.fresh.count
            value += runs[i].count
        return 0

    cdef int encode_fragments(self, Workspace space, Query* queries, size_t count) except -1 nogil:
        """Answer each query from the cache, or else by the model."""
        cdef Context* context = &space.context
        cdef Word[BATCH] words
        cdef size_t i, total = 0
        cdef Misses misses
        recall(space.table, queries, count, &misses, &context.arena)
        if not misses.count:
            return 0
        for i in range(misses.count):
            words[i] = Word(misses.items[i].text, misses.items[i].size, 0, NULL, 0)
        self.model.encode(words, misses.count, context)
        for i in range(misses.count):
            total += words[i].size + 1 if self.carries_score else words[i].count
        cdef uint32_t* ids = <uint32_t*>arena_take(&context.arena, total * sizeof(uint32_t))
        for i in range(misses.count):
            if self.carries_score:
                words[i].count = (<Unigram>self.model).write_steps(words + i, ids)
            else:
                copy_ids(words + i, ids)
            if words[i].delicacy == DELICATE:
                ids[0] = NO_ID
            misses.items[i].value[0] = value_of(ids, words[i].count)
            ids += words[i].count
        remember(space.table, &misses)
        return 0

    cdef uint32_t count_word(self, const Piece* piece, Progress* progress) noexcept nogil:
        """Return how many words have begun in the piece's chunk, counting its own."""
        if piece.chunk != progress.chunk:
            progress.chunk, progress.words = piece.chunk, 0
        progress.words += self.has_words or piece.token != NO_TOKEN or not piece.continues
        return progress.words

    cdef int write_records(
        self, Workspace space, const Run* runs, size_t count, Progress* progress
    ) except -1 nogil:
        cdef Word[BATCH] words
        cdef Word* word = words
        cdef const Run* run
        cdef Word known
        cdef Token token
        cdef size_t i, k
        for i in range(count):
            run = runs + i
            for k in range(run.count if run.token == NO_TOKEN else 0):
                word[0] = Word(
                    run.piece.text + run.cuts[k], run.cuts[k + 1] - run.cuts[k], 0, NULL, 0
                )
                word += 1
        self.model.encode(words, word - words, &space.context)
        word = words
        for i in range(count):
            run = runs + i
            if not run.cuts[0]:
                self.count_word(run.piece, progress)
            if run.token == NO_TOKEN:
                for k in range(run.count):
                    add_records(&space.fresh, word, run.piece.spans + run.cuts[k], progress.words)
                    word += 1
            else:
                known = known_word(run.piece, run.token, &token)
                add_records(&space.fresh, &known, run.piece.spans, progress.words)
            progress.ends[run.piece.chunk] = space.fresh.count
        return 0

    cdef int encode_after(
        self, Workspace space, const Query* chunk, double* score, Output* output
    ) except -1 nogil:
        """Encode one chunk with a Unigram model, from a running score and past the cache."""
        cdef Context* context = &space.context
        cdef Piece whole
        cdef Pieces pieces = Pieces(&whole, 1, 1)
        cdef Progress progress = Progress(NULL, 0, 0)
        cdef const Piece* piece
        cdef Word word
        cdef Token token
        cdef size_t i
        swap_arenas(space)
        arena_reset(&context.arena)
        make_piece(chunk, 0, &whole, context)
        self.stages.apply(&pieces, context)
        for i in range(pieces.count):
            piece = pieces.items + i
            word = known_word(piece, piece.token, &token)
            if self.has_words or not piece.continues or piece.token != NO_TOKEN:
                score[0] = 0
            if piece.token == NO_TOKEN:
                (<Unigram>self.model).encode_after(&word, score, context)
            if chunk.tag & ALIGNED:
                add_records(output, &word, piece.spans, self.count_word(piece, &progress))
            else:
                copy_ids(&word, room_for(output, word.count))
                output.count += word.count
        swap_arenas(space)
        return 0

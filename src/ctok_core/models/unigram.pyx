"""Unigram: of all the ways to spell a word in pieces, Viterbi finds the one with the best score.

Ties go to the piece that starts first. A character that is no piece can be crossed as unknown.

Sums round exactly as the reference's do: in float64 for tokenizers, and for sentencepiece in
float32, rebased whenever they pass 100,000. Where a text is not split into words, its sum runs on
from chunk to chunk, and rounding can then decide a close call. Such a chunk is called delicate,
and the driver encodes it afresh from the running score instead of trusting the cache.
"""

cimport cython
from libc.math cimport INFINITY

from ctok_core.memory cimport Arena, arena_grow, arena_take
from ctok_core.models.model cimport UNKNOWN, Token
from ctok_core.pieces cimport account
from ctok_core.trie cimport Walk, char_bytes
from ctok_core.utf8 cimport char_size
from ctok_core.vocabulary cimport NO_TOKEN, Vocabulary


cdef enum:
    REBASE_AT = 100_000
    WIDEST_TRUSTED_SUM = 250  # keeps a trusted word clear of REBASE_AT
    SMALL_WORD = 255


cdef inline void relax(Cell* cell, double score, uint32_t start, int32_t token) noexcept nogil:
    cdef bint better = score > cell.score
    cell.runner_up = max(cell.runner_up, min(score, cell.score))
    cell.score = max(score, cell.score)
    cell.start ^= (cell.start ^ start) & -<uint32_t>better
    cell.token ^= (cell.token ^ token) & -<int32_t>better


cdef int add_edge(Edges* edges, Edge edge, Arena* arena) except -1 nogil:
    if edges.count == edges.capacity:
        edges.capacity = 2 * edges.capacity + 64
        edges.items = <Edge*>arena_grow(
            arena, edges.items, edges.count * sizeof(Edge), edges.capacity * sizeof(Edge)
        )
    edges.items[edges.count] = edge
    edges.count += 1
    return 0


@cython.final
cdef class Unigram(Model):
    """`scores` has a float64 for each id, and the ids flagged in `skip` never match."""

    def __cinit__(
        self,
        Vocabulary vocabulary,
        *,
        bytes scores not None,
        double unknown_score,
        bytes skip=None,
        bint as_sentencepiece=False,
        bint carries_score=False,
        **options,
    ):
        if len(scores) != vocabulary.size * sizeof(double):
            raise ValueError("a Unigram model needs one score for each id")
        self.pieces = Trie(vocabulary, skip=skip)
        self.score_bytes = scores
        self.scores = <const double*><const char*>scores
        self.unknown_score = unknown_score
        self.as_sentencepiece = as_sentencepiece
        self.carries_score = carries_score

    cdef int encode(self, Word* words, size_t count, Context* context) except -1 nogil:
        cdef double score
        cdef size_t i
        for i in range(count):
            score = 0
            self.best_path(words + i, &score, self.carries_score, context)
        return 0

    cdef int encode_after(self, Word* word, double* score, Context* context) except -1 nogil:
        """Encode a word that follows text with this score, and update the score."""
        return self.best_path(word, score, False, context)

    cdef int fill_lattice(
        self, const Word* word, Cell* cells, double start_score, Context* context, Edges* edges
    ) except -1 nogil:
        """Find the best path to each byte. List every edge too, unless `edges` is NULL."""
        cdef const uint8_t* text = word.text
        cdef const uint8_t* forbidden = self.forbidden_ids(context)
        cdef uint32_t size = word.size, start = 0, end, first_end, width
        cdef bint narrow = self.as_sentencepiece, crossed
        cdef double before, score
        cdef Walk walk
        for end in range(size + 1):
            cells[end] = Cell(-INFINITY, -INFINITY, 0, NO_TOKEN)
        cells[0].score = start_score
        while start < size:
            before = cells[start].score
            if narrow and abs(before) > REBASE_AT:
                for end in range(start, min(start + self.pieces.longest_key + 4, size) + 1):
                    cells[end].score = <float>(cells[end].score - before)
                before = 0
            walk = self.pieces.root
            end, first_end, crossed = start, start + char_size(text[start]), False
            while end < size:
                width = char_size(text[end])
                if not self.pieces.step(&walk, char_bytes(text + end, width)):
                    break
                end += width
                if walk.token != NO_TOKEN and not (forbidden and forbidden[walk.token]):
                    score = before + self.scores[walk.token]
                    relax(cells + end, <float>score if narrow else score, start, walk.token)
                    crossed |= end == first_end
                    if edges:
                        add_edge(edges, Edge(start, end, walk.token), &context.arena)
            if not crossed:
                score = before + self.unknown_score
                relax(cells + first_end, <float>score if narrow else score, start, UNKNOWN)
                if edges:
                    add_edge(edges, Edge(start, first_end, UNKNOWN), &context.arena)
            account(context, 4 * (end - start) + 1)
            start = first_end
        return 0

    cdef int best_path(self, Word* word, double* score, bint judge, Context* context) except -1 nogil:
        cdef Cell[SMALL_WORD + 1] small
        cdef Cell* cells = small
        cdef uint32_t end = word.size, first = word.size, token
        cdef bint has_unknown = False
        if word.size > SMALL_WORD:
            cells = <Cell*>arena_take(&context.arena, (word.size + <size_t>1) * sizeof(Cell))
        cdef Token* tokens = <Token*>arena_take(&context.arena, word.size * sizeof(Token))
        self.fill_lattice(word, cells, score[0], context, NULL)
        score[0] = cells[end].score
        while end:
            first -= 1
            token = cells[end].token
            if token == UNKNOWN or token == <uint32_t>self.unk_id:
                token, has_unknown = UNKNOWN, True
            tokens[first] = Token(token, cells[end].start, end)
            end = cells[end].start
        word.tokens, word.count = tokens + first, word.size - first
        word.delicate = judge and self.is_delicate(word, cells)
        if has_unknown:
            self.settle_unknowns(word, not self.as_sentencepiece, context)
            # The driver cannot work out the score of fused or spelled-out text from its ids.
            word.delicate |= judge and (
                word.count != word.size - first
                or not self.as_sentencepiece
                or self.byte_ids[0] != NO_TOKEN
            )
        return 0

    cdef bint is_delicate(self, const Word* word, const Cell* cells) noexcept nogil:
        # Each addition on either of two paths may be off by half a step between floats.
        cdef double margin = word.size * (2.0**-7 if self.as_sentencepiece else 2.0**-25) * 1.01
        cdef const Cell* cell
        cdef uint32_t i
        for i in range(word.count):
            cell = cells + word.tokens[i].end
            if cell.score - cell.runner_up <= margin:
                return True
        for i in range(word.size + 1):
            if WIDEST_TRUSTED_SUM < abs(cells[i].score) < INFINITY:
                return True
        return False

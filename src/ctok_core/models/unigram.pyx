"""Unigram: of all the ways to spell a word in pieces, Viterbi finds the one with the best score.

Ties go to the piece that starts first. A character that is no piece can be crossed as unknown.

Sums round exactly as the reference's do: in float64 for tokenizers, and for sentencepiece in
float32, rebased whenever they pass 100,000. Where a text is not split into words, its sum runs on
from chunk to chunk, and rounding can then decide a close call. Such a chunk is called delicate,
and the driver encodes it afresh from the running score instead of trusting the cache.
"""

cimport cython
from libc.string cimport memcpy

from ctok_core.memory cimport arena_take
from ctok_core.models.edges cimport GAP, Edge, EdgeSearch, add_more_edges
from ctok_core.models.model cimport DELICATE, DELICATE_LATER, Token
from ctok_core.pieces cimport account
from ctok_core.trie cimport Walk
from ctok_core.utf8 cimport count_chars
from ctok_core.vocabulary cimport Vocabulary


cdef enum:
    TOGETHER = 512  # bytes of short words that share a lattice


cdef inline void relax(Cell* cell, double score, uint32_t start, int32_t token) noexcept nogil:
    cdef bint better = score > cell.score
    cell.runner_up = max(cell.runner_up, min(score, cell.score))
    cell.score = max(score, cell.score)
    cell.start ^= (cell.start ^ start) & -<uint32_t>better
    cell.token ^= (cell.token ^ token) & -<int32_t>better


@cython.final
cdef class Unigram(Model):
    """`scores` has a float64 for each id, and the ids flagged in `skip` never match.

    With `junctions`, words are cut into fragments. A delicate one spoils its whole word.
    """

    def __cinit__(
        self,
        Vocabulary vocabulary,
        *,
        bytes scores not None,
        double unknown_score,
        bytes skip=None,
        bint as_sentencepiece=False,
        bint carries_score=False,
        Junctions junctions=None,
        **options,
    ):
        if len(scores) != vocabulary.size * sizeof(double):
            raise ValueError("a Unigram model needs one score for each id")
        self.pieces = Trie(vocabulary, skip=skip)
        self.pieces.index_first_characters()
        self.score_bytes = scores
        self.scores = <const double*><const char*>scores
        self.unknown_score = unknown_score
        self.as_sentencepiece = as_sentencepiece
        self.carries_score = carries_score
        self.junctions = junctions
        self.has_shortcuts = self.has_delicate_fragments = junctions is not None
        cdef double widest = abs(unknown_score)
        cdef uint32_t token
        for token in range(vocabulary.size):
            widest = max(widest, abs(self.scores[token]))
        self.longest_separable = 1e8 / (widest + 1)
        self.may_rebase_early = as_sentencepiece and widest * TOGETHER >= REBASE_AT

    cdef size_t fragment(self, const uint8_t* text, uint32_t size, uint32_t* ends) noexcept nogil:
        if size > self.longest_separable:
            return Model.fragment(self, text, size, ends)
        return self.junctions.fragment(text, size, ends)

    cdef int fill_lattice(
        self, const uint8_t* text, uint32_t size, Cell* cells, Context* context, Edges* edges
    ) except -1 nogil:
        """Find the best path to each byte, in cleared cells. Keep the edges unless it is NULL."""
        cdef Edges passing = Edges(NULL, 0, 0)
        cdef EdgeSearch search = EdgeSearch(
            text, size, 0, self.forbidden_ids(context), self.scores, &context.arena, passing
        )
        cdef const double* scores = self.scores
        cdef bint narrow = self.as_sentencepiece
        cdef double before, score
        cdef size_t first
        cdef uint32_t at
        cdef Edge edge
        edges = edges if edges else &passing
        while search.at < size:
            passing.count = 0
            first = edges.count
            add_more_edges(self.pieces, &search, edges)
            for edge in edges.items[first:edges.count]:
                before = cells[edge.start].score
                score = self.unknown_score if edge.token == UNKNOWN else scores[edge.token]
                if narrow:
                    if abs(before) > REBASE_AT:
                        for at in range(
                            edge.start, min(edge.start + self.pieces.longest_key + 4, size) + 1
                        ):
                            cells[at].score = <float>(cells[at].score - before)
                        before = 0
                    score = <float>(before + score)
                else:
                    score += before
                relax(cells + edge.end, score, edge.start, edge.token)
            account(context, 4 * (edges.count - first))
        return 0

    cdef int encode(self, Word* words, size_t count, Context* context) except -1 nogil:
        cdef Word* group[TOGETHER]
        cdef size_t i, grouped = 0, size = 0, room = 0 if self.may_rebase_early else TOGETHER
        cdef double score
        for i in range(count):
            if self.has_shortcuts and self.is_all_unknown(words + i, context):
                continue
            if words[i].size >= room:
                score = 0
                self.encode_after(words + i, &score, context)
                if self.carries_score:
                    words[i].delicacy = DELICATE
                continue
            if size + words[i].size >= room:
                self.encode_together(group, grouped, context)
                grouped = size = 0
            group[grouped] = words + i
            grouped += 1
            size += words[i].size + 1
        return self.encode_together(group, grouped, context) if grouped else 0

    cdef bint is_all_unknown(self, Word* word, Context* context) except -1 nogil:
        """Encode a word where no piece starts, such as one in a script that the model lacks."""
        cdef uint32_t at = 0, width = 0
        cdef Walk walk
        while at < word.size:
            if self.pieces.first_node(&walk, word.text + at, &width).edge:
                return False
            at += width
        cdef Token unknown = Token(UNKNOWN, 0, word.size)
        word.tokens, word.count = &unknown, 1
        self.settle_unknowns(word, not self.as_sentencepiece, context)
        return True

    cdef int encode_together(self, Word** words, size_t count, Context* context) except -1 nogil:
        """Lay short words end to end, so that the loops over their lattice are long."""
        cdef uint8_t* text = <uint8_t*>arena_take(&context.arena, TOGETHER)
        cdef Cell[TOGETHER] cells
        cdef uint32_t size = 0
        cdef size_t i
        for i in range(count):
            memcpy(text + size, words[i].text, words[i].size)
            size += words[i].size + 1
            text[size - 1] = GAP
        clear_cells(cells, size - 1, 0)
        size = 0
        for i in range(count):
            cells[size].score = 0
            size += words[i].size + 1
        self.fill_lattice(text, size - 1, cells, context, NULL)
        size = 0
        for i in range(count):
            self.read_best_path(words[i], cells, size, context)
            size += words[i].size + 1
        return 0

    cdef int encode_after(self, Word* word, double* score, Context* context) except -1 nogil:
        """Encode a word that follows text with this score, and update the score."""
        cdef Cell* cells = <Cell*>arena_take(&context.arena, (word.size + <size_t>1) * sizeof(Cell))
        clear_cells(cells, word.size, score[0])
        self.fill_lattice(word.text, word.size, cells, context, NULL)
        score[0] = cells[word.size].score
        return self.read_best_path(word, cells, 0, context)

    cdef int read_best_path(
        self, Word* word, const Cell* cells, uint32_t start, Context* context
    ) except -1 nogil:
        """Take the tokens of the word at `start`, and judge whether it is delicate."""
        cdef Token* tokens = <Token*>arena_take(&context.arena, word.size * sizeof(Token))
        cdef uint32_t end = start + word.size, first = word.size, token
        cdef bint has_unknown = False
        while end > start:
            first -= 1
            token = cells[end].token
            if token == UNKNOWN or token == <uint32_t>self.unk_id:
                token, has_unknown = UNKNOWN, True
            tokens[first] = Token(token, cells[end].start - start, end - start)
            end = cells[end].start
        word.tokens, word.count = tokens + first, word.size - first
        if self.carries_score or self.has_delicate_fragments:  # else the word is whole, and exact
            word.delicacy = self.delicacy_of(word, cells + start)
        if has_unknown:
            self.settle_unknowns(word, not self.as_sentencepiece, context)
            # Here the ids do not tell whether text was unknown or spelled the unknown token.
            if self.carries_score and not self.as_sentencepiece:
                word.delicacy = DELICATE
        return 0

    cdef int delicacy_of(self, const Word* word, const Cell* cells) noexcept nogil:
        cdef double win = INFINITY
        cdef uint32_t i
        for i in range(word.count):
            win = min(win, cells[word.tokens[i].end].score - cells[word.tokens[i].end].runner_up)
        for i in range(word.size + 1 if self.carries_score else 0):
            if WIDEST_TRUSTED_SUM < abs(cells[i].score) < INFINITY:
                return DELICATE
        # Each addition on either of two paths may be off by half a step between floats.
        win /= 1.01 * word.size
        if not self.as_sentencepiece:
            return DELICATE if win <= 2.0**-25 else 0
        return DELICATE if win <= 2.0**-11 else DELICATE_LATER if win <= 2.0**-7 else 0

    cdef uint32_t write_steps(self, const Word* word, uint32_t* steps) noexcept nogil:
        """Write the word's ids with what replay() needs, at most one more than it has bytes."""
        cdef uint32_t count = word.delicacy == DELICATE_LATER
        cdef Token token
        steps[0] = MARK
        for token in word.tokens[:word.count]:
            steps[count] = token.id
            count += 1
            if self.as_sentencepiece and token.id == <uint32_t>self.unk_id:
                for _ in range(count_chars(word.text + token.start, token.end - token.start) - 1):
                    steps[count] = MARK
                    count += 1
        return count

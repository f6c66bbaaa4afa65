"""Runs the models' own routines on one word at a time, and reports what they decide.

A token is reported as (id, start, end), counting the bytes of its word.
"""

cimport cython

from ctok_core.engine.driver cimport Driver
from ctok_core.engine.encoder cimport Encoder
from ctok_core.alternatives.parts cimport encode_piece
from ctok_core.memory cimport arena_take
from ctok_core.models.bpe cimport BPE, Extras, Step
from ctok_core.models.lattice cimport Lattice, Paths, build, edge_score, sum_paths
from ctok_core.models.model cimport UNKNOWN, Token, Word
from ctok_core.models.unigram cimport Unigram
from ctok_core.models.wordpiece cimport WordPiece
from ctok_core.pieces cimport Call, Context, Pieces
from ctok_core.vocabulary cimport NO_TOKEN


cdef object id_or_none(size_t token):
    return None if token == UNKNOWN else token


cdef list tokens_of(const Word* word):
    return [(id_or_none(token.id), token.start, token.end) for token in word.tokens[:word.count]]


@cython.final
cdef class Inspector:
    """Holds the words that the stages make of one text, and answers for each by its index."""

    cdef readonly int special
    cdef Driver driver
    cdef Call call, scratch
    cdef Pieces pieces

    def __cinit__(self, Encoder encoder not None, str text not None, special):
        self.special = encoder.request(False, special).special
        self.driver = encoder._driver
        self.call, self.scratch = Call(self.special), Call(self.special)
        self.driver.pipeline.stages.apply_to_str(text, False, &self.pieces, &self.call.context)

    cdef Context* begin(self, size_t index, Word* word) except NULL:
        if index >= self.pieces.count:
            raise IndexError(f"the text has {self.pieces.count} words, so there is no word {index}")
        word[0] = Word(self.pieces.items[index].text, self.pieces.items[index].size, 0, NULL, 0)
        self.scratch.clear()
        return &self.scratch.context

    def tokens(self, size_t index):
        cdef Word word
        cdef Context* context = self.begin(index, &word)
        cdef double score = 0
        encode_piece(self.driver, self.pieces.items + index, &word, &score, context)
        return tokens_of(&word)

    def merges(self, size_t index):
        """Return BPE's first symbols and its merges, or None if it looked the word up whole.

        A merge is (rank, position of its first symbol, left id, right id, resulting id).
        """
        cdef BPE model = self.driver.pipeline.model
        cdef Word word
        cdef Context* context = self.begin(index, &word)
        if model.whole_word(word.text, word.size, context) != NO_TOKEN:
            return None
        model.start(&word, context)
        symbols = tokens_of(&word)
        cdef Step* steps = <Step*>arena_take(&context.arena, word.count * sizeof(Step))
        cdef Extras extras = Extras(0, NULL, steps)
        model.merge_with_queue(&word, 1, context, &extras)
        return symbols, [
            (step.rank, step.position, step.left, step.right, step.result.id)
            for step in steps[:extras.log - steps]
        ]

    def matches(self, size_t index):
        """Return WordPiece's longest matches, up to the word's end or the first failure."""
        cdef WordPiece model = self.driver.pipeline.model
        cdef Word word
        cdef Context* context = self.begin(index, &word)
        word.tokens = <Token*>arena_take(&context.arena, word.size * sizeof(Token))
        model.match_pieces(&word, context)
        return tokens_of(&word)

    def lattice(self, size_t index, size_t count):
        """Return Unigram's edges, its best paths, and the log of all paths' total probability.

        An edge is (id or None, start, end, score), and a path its tokens and its score.
        """
        cdef Unigram model = self.driver.pipeline.model
        cdef Paths paths = Paths(model)
        cdef Lattice lattice
        cdef Word word
        cdef Context* context = self.begin(index, &word)
        build(&lattice, model, &word, context)
        paths.read(Pieces(self.pieces.items + index, 1, 1), context)
        edges = [
            (id_or_none(edge.token), edge.start, edge.end, edge_score(model, edge.token))
            for edge in lattice.edges.items[:lattice.edges.count]
        ]
        best = [
            (tokens_of(paths.follow(detours, context)), score)
            for score, detours in paths.best(max(count, 1), context)
        ]
        return edges, best, sum_paths(model, &lattice.edges, word.size, 1, context)[0]

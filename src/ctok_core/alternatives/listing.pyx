"""Lists tokens as strings, of the best segmentation or of the n best.

Nearly every token is its id's spelling. A few, such as an unknown one, are the text they cover.
"""

cimport cython
from cpython.ref cimport PyObject
from cpython.sequence cimport PySequence_Fast_ITEMS
from libc.stdint cimport uint32_t

from ctok_core.engine.driver cimport Driver, Request
from ctok_core.engine.encoder cimport Encoder
from ctok_core.alternatives.parts cimport encode_piece, read_part
from ctok_core.engine.rows cimport IdObjects
from ctok_core.memory cimport arena_take
from ctok_core.models.lattice cimport Paths
from ctok_core.models.model cimport Word
from ctok_core.pieces cimport ERROR, Call, Context, Piece, Pieces
from ctok_core.text cimport Text, view_str
from ctok_core.vocabulary cimport NO_TOKEN, Vocabulary

from ctok_core.stages.added_tokens import SpecialTokenFound


cdef enum:
    GLANCE = 48  # characters


cdef bint has_none(list items) noexcept:
    cdef PyObject** slots = PySequence_Fast_ITEMS(items)
    cdef Py_ssize_t i
    for i in range(len(items)):
        if slots[i] == <PyObject*>None:
            return True
    return False


@cython.final
cdef class Lister:
    """The added tokens in `stripping` take whitespace with them, and are listed with it.

    The token `unknown`, unless None, is listed as the text that it stands for.
    """

    cdef Vocabulary vocabulary
    cdef IdObjects spellings  # None for those two kinds
    cdef object unknown
    cdef readonly frozenset covering_ids  # of those two kinds

    def __cinit__(self, Vocabulary vocabulary not None, stripping, unknown):
        covering = self.covering_ids = frozenset({*stripping, unknown} - {None})
        self.vocabulary, self.unknown = vocabulary, unknown
        self.spellings = IdObjects(
            vocabulary.size, lambda token: None if token in covering else vocabulary.token(token)
        )

    def tokens(self, Encoder encoder not None, text, special):
        """Return the tokens of a text, without those of the template."""
        cdef Request request = encoder.request(False, special)
        cdef list tokens
        if not self.starts_unknown(encoder, text, request):
            tokens = encoder.encode_one(text, &request, self.spellings)
            if not has_none(tokens):
                return tokens
        return self.tokens_past_cache(encoder._driver, text, Call(request.special))

    cdef bint starts_unknown(self, Encoder encoder, text, Request request) except -1:
        """Glance at a long text, to spare one in a script that the model lacks a wasted pass."""
        if self.unknown is None or request.special == ERROR or type(text) is not str:
            return False
        return len(<str>text) > 8 * GLANCE and has_none(
            encoder.encode_one((<str>text)[:GLANCE], &request, self.spellings)
        )

    cdef list tokens_past_cache(self, Driver driver, str text, Call call):
        """The cache holds only ids, so go through the stages again to see what they cover."""
        cdef Text view = view_str(text)
        cdef Call scratch = Call(call.context.special)
        cdef size_t i, at = 0
        cdef double score = 0
        cdef list tokens = []
        cdef Pieces pieces
        cdef Word word
        while at < view.length:
            read_part(driver, &view, &at, True, &pieces, &call.context)
            for i in range(pieces.count):
                scratch.clear()
                encode_piece(driver, pieces.items + i, &word, &score, &scratch.context)
                self.add_tokens(pieces.items + i, &word, tokens, &scratch.context)
        return tokens

    cdef int add_tokens(
        self, const Piece* piece, const Word* word, list tokens, Context* context
    ) except -1:
        cdef uint32_t* ids = <uint32_t*>arena_take(&context.arena, word.count * sizeof(uint32_t))
        cdef uint32_t i
        for i in range(word.count):
            ids[i] = word.tokens[i].id
        cdef list spelled = self.spellings.list_of(ids, word.count)
        for i in range(word.count):
            if spelled[i] is not None:
                continue
            if piece.token != NO_TOKEN or ids[i] == self.unknown:
                spelled[i] = word.text[word.tokens[i].start:word.tokens[i].end].decode()
            else:  # the model has this added token too, and formed it itself
                spelled[i] = self.vocabulary.token(ids[i])
        tokens += spelled
        return 0

    def best(self, Encoder encoder not None, str text not None, size_t count, special):
        """Return the tokens, ids and score of a Unigram model's best segmentations, in order."""
        cdef Request request = encoder.request(False, special)
        cdef Call call = Call(request.special), scratch = Call(request.special)
        cdef Paths paths = Paths(encoder._driver.pipeline.model)
        cdef list results = [], tokens, ids
        cdef const Word* words
        cdef Pieces pieces
        cdef size_t i, k
        try:
            encoder._driver.pipeline.stages.apply_to_str(text, False, &pieces, &call.context)
        except SpecialTokenFound as error:
            raise encoder._special_token_error(error.args[0], [text]) from None
        paths.read(pieces, &call.context)
        for score, detours in paths.best(max(count, 1), &call.context):
            scratch.clear()
            words, tokens, ids = paths.follow(detours, &scratch.context), [], []
            for i in range(pieces.count):
                self.add_tokens(pieces.items + i, words + i, tokens, &scratch.context)
                for k in range(words[i].count):
                    ids.append(words[i].tokens[k].id)
            results.append((tokens, ids, score))
        return results

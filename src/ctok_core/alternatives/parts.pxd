"""Encodes a text part by part and piece by piece, for the calls that go past the cache."""

from libc.stdint cimport int32_t, uint8_t

from ctok_core.engine.driver cimport Driver
from ctok_core.memory cimport arena_reset, arena_take
from ctok_core.models.model cimport Token, Word
from ctok_core.models.unigram cimport Unigram
from ctok_core.pieces cimport Context, Piece, Pieces, add_piece
from ctok_core.text cimport Text, read_whole, unit_size
from ctok_core.vocabulary cimport NO_TOKEN


cdef enum:
    PART_UNITS = 4096


cdef inline int read_part(
    Driver driver, const Text* text, size_t* at, bint may_cut, Pieces* pieces, Context* context
) except -1 nogil:
    """Replace the arena's contents with the pieces of the next part, and advance `at` past it."""
    cdef size_t start = at[0], width = unit_size(text)
    at[0] = driver.cutter.cut_from(text, start + PART_UNITS) if may_cut else text.length
    cdef Text part = Text(<const uint8_t*>text.data + start * width, at[0] - start, text.form)
    arena_reset(&context.arena)
    pieces[0] = Pieces(NULL, 0, 0)
    cdef Piece* piece = add_piece(pieces, &context.arena)
    read_whole(&part, piece, &context.arena)
    if start:
        piece.origin, piece.continues = 0, True
    return driver.pipeline.stages.apply(pieces, context)


cdef inline int encode_piece(
    Driver driver, const Piece* piece, Word* word, double* score, Context* context
) except -1 nogil:
    """Fill in `word`. `score` runs on from piece to piece, for a model that carries one."""
    cdef int32_t known = piece.token
    word[0] = Word(piece.text, piece.size, 0, NULL, 0)
    if known == NO_TOKEN:
        known = driver.pipeline.model.whole_word(piece.text, piece.size, context)
    if known != NO_TOKEN or not piece.continues:
        score[0] = 0
    if known != NO_TOKEN:
        word.tokens, word.count = <Token*>arena_take(&context.arena, sizeof(Token)), 1
        word.tokens[0] = Token(known, 0, piece.size)
        return 0
    if driver.pipeline.carries_score:
        return (<Unigram>driver.pipeline.model).encode_after(word, score, context)
    return driver.pipeline.model.encode(word, 1, context)

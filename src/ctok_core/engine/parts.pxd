"""Sends a text through the stages a part at a time, for the calls that go past the cache."""

from libc.stdint cimport uint8_t

from ctok_core.engine.driver cimport Driver
from ctok_core.memory cimport arena_reset
from ctok_core.pieces cimport Context, Piece, Pieces, add_piece
from ctok_core.text cimport ASCII, Text, read_whole


cdef enum:
    PART_UNITS = 4096


cdef inline int read_part(
    Driver driver, const Text* text, size_t* at, bint may_cut, Pieces* pieces, Context* context
) except -1 nogil:
    """Replace the arena's contents with the pieces of the next part, and advance `at` past it."""
    cdef size_t start = at[0], unit_size = 1 if text.form >= ASCII else text.form
    at[0] = driver.cutter.cut_from(text, start + PART_UNITS) if may_cut else text.length
    cdef Text part = Text(<const uint8_t*>text.data + start * unit_size, at[0] - start, text.form)
    arena_reset(&context.arena)
    pieces[0] = Pieces(NULL, 0, 0)
    cdef Piece* piece = add_piece(pieces, &context.arena)
    read_whole(&part, piece, &context.arena)
    if start:
        piece.origin, piece.continues = 0, True
    return driver.pipeline.stages.apply(pieces, context)

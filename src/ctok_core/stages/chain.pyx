"""Several stages, one after another."""

cimport cython
from cpython.sequence cimport PySequence_Fast_ITEMS
from libc.stdint cimport uint32_t

from ctok_core.memory cimport arena_take
from ctok_core.pieces cimport Call, Span, add_piece
from ctok_core.text cimport Text, read_whole, view_str
from ctok_core.utf8 cimport is_continuation
from ctok_core.vocabulary cimport NO_TOKEN


cdef enum:
    # Replacements that feed each other could otherwise turn a word into gigabytes.
    MOST_GROWTH = 100
    FREE_GROWTH = 1 << 20  # bytes


cdef inline size_t size_of(const Pieces* pieces) noexcept nogil:
    cdef size_t i, size = 0
    for i in range(pieces.count):
        size += pieces.items[i].size
    return size


cdef int refuse_growth() except -1 with gil:
    raise ValueError(
        f"the pipeline makes this text over {MOST_GROWTH} times as long, which is the limit;"
        " check its replacements"
    )


cdef int add_spans(Piece* piece, Context* context) except -1 nogil:
    """Start tracking offsets: every byte of raw text comes from its own character."""
    cdef Span* spans = <Span*>arena_take(&context.arena, piece.size * sizeof(Span))
    cdef uint32_t i, characters = 0
    for i in range(piece.size):
        characters += not is_continuation(piece.text[i])
        spans[i] = Span(characters - 1, characters)
    piece.spans = spans
    return 0


@cython.final
cdef class Chain(Stage):
    def __cinit__(self, stages):
        self.stages = tuple([<Stage?>stage for stage in stages])
        self.items = PySequence_Fast_ITEMS(self.stages)
        self.count = len(self.stages)

    cdef int apply(self, Pieces* pieces, Context* context) except -1 nogil:
        cdef size_t i, most = FREE_GROWTH + MOST_GROWTH * size_of(pieces)
        for i in range(self.count):
            (<Stage>self.items[i]).apply(pieces, context)
            # Ordinary text never needs a block this large, and so is not measured again.
            if context.arena.block_size > FREE_GROWTH and size_of(pieces) > most:
                refuse_growth()
        return 0

    cdef int apply_to_str(self, str text, bint aligned, Pieces* pieces, Context* context) except -1:
        """Fill `pieces` with what the stages make of one whole text."""
        cdef Text view = view_str(text)
        cdef Piece piece
        read_whole(&view, &piece, &context.arena)
        pieces[0] = Pieces(NULL, 0, 0)
        if piece.size:
            if aligned:
                add_spans(&piece, context)
            add_piece(pieces, &context.arena)[0] = piece
        return self.apply(pieces, context)

    def pieces(self, str text not None, int special=0):
        """Return (text, start, end, added token's id or None) for each resulting piece."""
        cdef Call call = Call(special)
        cdef Pieces pieces
        cdef Piece piece
        self.apply_to_str(text, True, &pieces, &call.context)
        return [
            (
                piece.text[:piece.size].decode(),
                piece.spans[0].start,
                piece.spans[piece.size - 1].end,
                None if piece.token == NO_TOKEN else piece.token,
            )
            for piece in pieces.items[:pieces.count]
        ]

    def rewrite(self, str text not None):
        """Return the texts of the resulting pieces, joined."""
        cdef Call call = Call()
        cdef Pieces pieces
        cdef Piece piece
        self.apply_to_str(text, False, &pieces, &call.context)
        return "".join([piece.text[:piece.size].decode() for piece in pieces.items[:pieces.count]])

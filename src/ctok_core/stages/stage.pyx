"""The two kinds of stage. Stages are immutable, and shared by all threads."""

from ctok_core.memory cimport arena_grow, arena_take
from ctok_core.pieces cimport MAX_PIECE_SIZE, account, add_piece
from ctok_core.vocabulary cimport NO_TOKEN


cdef class Stage:
    """Turns a list of non-empty pieces into another."""

    cdef int apply(self, Pieces* pieces, Context* context) except -1 nogil:
        raise NotImplementedError


cdef class Rewriter(Stage):
    """Changes the text of each piece. A piece that becomes empty vanishes."""

    cdef int rewrite(self, Piece* piece, Context* context) except -1 nogil:
        raise NotImplementedError

    cdef int apply(self, Pieces* pieces, Context* context) except -1 nogil:
        cdef size_t i, kept = 0
        cdef Piece* piece
        for i in range(pieces.count):
            piece = pieces.items + i
            if piece.token == NO_TOKEN:
                self.rewrite(piece, context)
                account(context, piece.size)
            if kept != i:
                pieces.items[kept] = piece[0]
            kept += piece.size != 0
        pieces.count = kept
        return 0


cdef class Splitter(Stage):
    """Replaces each piece with some of its parts."""

    cdef int split(self, const Piece* piece, Pieces* parts, Context* context) except -1 nogil:
        raise NotImplementedError

    cdef int apply(self, Pieces* pieces, Context* context) except -1 nogil:
        cdef size_t i, room = 2 * pieces.count
        cdef Pieces parts = Pieces(
            <Piece*>arena_take(&context.arena, room * sizeof(Piece)), 0, room
        )
        for i in range(pieces.count):
            if pieces.items[i].token == NO_TOKEN:
                self.split(pieces.items + i, &parts, context)
                account(context, pieces.items[i].size)
            else:
                add_piece(&parts, &context.arena)[0] = pieces.items[i]
        pieces[0] = parts
        return 0


cdef int refuse_growth() except -1 with gil:
    raise ValueError(
        f"normalizing makes a stretch of the text longer than {MAX_PIECE_SIZE >> 30} GiB;"
        " encode it in parts"
    )


cdef int writer_grow(Writer* writer, size_t extra) except -1 nogil:
    if writer.size + extra > MAX_PIECE_SIZE:
        refuse_growth()
    writer.capacity = max(2 * writer.capacity, <size_t>writer.piece.size) + extra + 16
    writer.text = <uint8_t*>arena_grow(writer.arena, writer.text, writer.size, writer.capacity)
    if writer.piece.spans:
        writer.spans = <Span*>arena_grow(
            writer.arena, writer.spans, writer.size * sizeof(Span), writer.capacity * sizeof(Span)
        )
    return 0

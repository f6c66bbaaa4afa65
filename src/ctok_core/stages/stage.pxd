from libc.stdint cimport uint8_t, uint32_t
from libc.string cimport memcpy

from ctok_core.memory cimport Arena
from ctok_core.pieces cimport Context, Piece, Pieces, Span


cdef class Stage:
    cdef int apply(self, Pieces* pieces, Context* context) except -1 nogil


cdef class Rewriter(Stage):
    cdef int rewrite(self, Piece* piece, Context* context) except -1 nogil


cdef class Splitter(Stage):
    cdef int split(self, const Piece* piece, Pieces* parts, Context* context) except -1 nogil


cdef struct Writer:
    # Builds the new text of a piece, and keeps track of where each byte came from.
    Piece* piece
    Arena* arena
    uint8_t* text
    Span* spans
    size_t size
    size_t capacity
    uint32_t origin


cdef int writer_grow(Writer* writer, size_t extra) except -1 nogil


cdef inline Writer start_writing(Piece* piece, Context* context) noexcept nogil:
    return Writer(piece, &context.arena, NULL, NULL, 0, 0, 0)


cdef inline int write_copy(Writer* writer, uint32_t start, uint32_t end) except -1 nogil:
    """Keep the piece's bytes from `start` to `end`."""
    cdef const Piece* piece = writer.piece
    cdef size_t size = end - start
    if writer.size + size >= writer.capacity:
        writer_grow(writer, size)
    if size <= 32:  # a fixed size spares a call, and both sides are padded
        memcpy(writer.text + writer.size, piece.text + start, 32)
    else:
        memcpy(writer.text + writer.size, piece.text + start, size)
    if piece.spans:
        memcpy(writer.spans + writer.size, piece.spans + start, size * sizeof(Span))
    if start < piece.origin:
        writer.origin = writer.size + min(end, piece.origin) - start
    writer.size += size
    return 0


cdef inline int write_new(
    Writer* writer, const uint8_t* text, size_t size, uint32_t source
) except -1 nogil:
    """Add text that stands for the character at the piece's byte `source`."""
    cdef size_t i
    if writer.size + size >= writer.capacity:
        writer_grow(writer, size)
    for i in range(size):
        writer.text[writer.size + i] = text[i]
    if writer.spans:
        for i in range(size):
            writer.spans[writer.size + i] = writer.piece.spans[source]
    writer.size += size
    if source < writer.piece.origin:
        writer.origin = writer.size
    return 0


cdef inline void finish_writing(Writer* writer) noexcept nogil:
    """Replace the piece's text with what was written."""
    writer.piece.text = writer.text
    writer.piece.spans = writer.spans
    writer.piece.size = writer.size
    writer.piece.origin = writer.origin

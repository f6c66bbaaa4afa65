"""What flows through the pipeline: pieces of text, and the context of the call."""

from libc.stdint cimport int32_t, uint8_t, uint32_t, uint64_t

from ctok_core.memory cimport Arena, arena_grow


cdef enum:
    MAX_PIECE_SIZE = 1 << 30


cdef struct Span:
    # Characters of the original text, counted from the start of the chunk.
    uint32_t start
    uint32_t end


cdef struct Piece:
    const uint8_t* text  # valid UTF-8, followed by PADDING readable bytes
    const Span* spans  # the source of each byte; NULL unless offsets are wanted
    uint32_t size
    uint32_t chunk  # which of the chunks being encoded it comes from
    int32_t token  # the added token that it is, which later stages leave alone, or NO_TOKEN
    uint32_t origin  # how many leading bytes come from the very first character of the text
    bint continues  # its left edge is one of the driver's cuts, not a real beginning


cdef struct Pieces:
    Piece* items
    size_t count
    size_t capacity


cdef enum Special:
    # What the spelling of a special token becomes.
    MATCH = 0
    TEXT = 1
    ERROR = 2


cdef struct Context:
    Arena arena  # for everything that lives no longer than the pieces
    Special special
    uint64_t* cancelled  # set once the call has failed on any thread
    bint handles_signals  # whether this is the thread that made the call
    size_t work  # roughly bytes handled since the last look at signals


cdef class Call:
    cdef Context context

    cdef void clear(self) noexcept nogil


cdef int check_interrupt(Context* context) except -1 nogil


cdef inline int account(Context* context, size_t work) except -1 nogil:
    """Note some work. Loops that can run for seconds call this, so that Ctrl-C stops them."""
    context.work += work
    return check_interrupt(context) if context.work > 4 << 20 else 0


cdef inline Piece* add_piece(Pieces* pieces, Arena* arena) except NULL nogil:
    """Append an uninitialised piece."""
    if pieces.count == pieces.capacity:
        pieces.capacity = 2 * pieces.capacity + 16
        pieces.items = <Piece*>arena_grow(
            arena, pieces.items, pieces.count * sizeof(Piece), pieces.capacity * sizeof(Piece)
        )
    pieces.count += 1
    return pieces.items + pieces.count - 1


cdef inline void narrow(Piece* piece, uint32_t start, uint32_t end) noexcept nogil:
    """Keep only the bytes from `start` to `end`."""
    piece.text += start
    if piece.spans:
        piece.spans += start
    piece.size = end - start
    piece.origin = min(piece.origin, end) - start if piece.origin > start else 0
    piece.continues &= start == 0


cdef inline int add_part(
    Pieces* pieces, const Piece* piece, uint32_t start, uint32_t end, Arena* arena
) except -1 nogil:
    """Append part of a piece, unless it is empty."""
    cdef Piece part
    if start < end:
        part = piece[0]
        narrow(&part, start, end)
        add_piece(pieces, arena)[0] = part
    return 0

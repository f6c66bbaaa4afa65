from libc.stdint cimport uint8_t, uint32_t

from ctok_core.pieces cimport Context, Piece


cdef enum:
    MATCHES_AT_ONCE = 64


cdef struct Match:
    uint32_t start  # in bytes
    uint32_t end


cdef struct Search:
    # Goes through the matches in one piece, a batch at a time.
    const Piece* piece
    Context* context
    const Match* matches  # the latest batch
    size_t count
    uint32_t position  # the piece's size once there are no more batches
    size_t wasted  # bytes read beyond the ends of matches
    uint8_t* visited  # a bit for each state at each checkpoint, once too much was wasted
    Match buffer[MATCHES_AT_ONCE]


cdef class Matcher:
    cdef int find_more(self, Search* search) except -1 nogil
    cdef bint matches_whole(self, const uint8_t* text, uint32_t size) noexcept nogil


cdef inline void start_search(Search* search, const Piece* piece, Context* context) noexcept nogil:
    search.piece = piece
    search.context = context
    search.position = 0
    search.wasted = 0
    search.visited = NULL

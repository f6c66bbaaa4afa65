"""Splits pieces into the matches of a pattern and the gaps between them."""

cimport cython
from libc.stdint cimport uint32_t

from ctok_core.pieces cimport Context, Piece, Pieces, add_part
from ctok_core.stages.matcher cimport Match, Matcher, Search, start_search
from ctok_core.stages.stage cimport Splitter

# The neighbours that stay together, by whether the left one and the right one are delimiters.
cdef dict JOINED = {
    "Removed": [],
    "Isolated": [],
    "MergedWithPrevious": [(False, True)],
    "MergedWithNext": [(True, False)],
    "Contiguous": [(False, False), (True, True)],
}


cdef struct Part:
    # The stretch that later matches and gaps may still join.
    uint32_t start
    uint32_t end
    bint ends_in_match


@cython.final
cdef class Split(Splitter):
    """Matches are the delimiters, or with `invert` the gaps are."""

    cdef Matcher matcher
    # Both are indexed by whether a stretch is a match.
    cdef bint keeps[2]
    cdef bint joins[2][2]

    def __cinit__(self, Matcher matcher not None, str behavior, bint invert=False):
        if behavior not in JOINED:
            raise ValueError(f"the split behavior {behavior!r} is none of {', '.join(JOINED)}")
        self.matcher = matcher
        self.keeps[invert] = True
        self.keeps[not invert] = behavior != "Removed"
        for left, right in JOINED[behavior]:
            self.joins[<bint>left ^ invert][<bint>right ^ invert] = True

    cdef inline int flush(
        self, Part* part, const Piece* piece, Pieces* parts, Context* context
    ) except -1 nogil:
        if self.keeps[part.ends_in_match]:
            add_part(parts, piece, part.start, part.end, &context.arena)
        part.start = part.end
        return 0

    cdef inline int advance(
        self, Part* part, uint32_t end, bint is_match,
        const Piece* piece, Pieces* parts, Context* context,
    ) except -1 nogil:
        if not self.joins[part.ends_in_match][is_match]:
            self.flush(part, piece, parts, context)
        part.end, part.ends_in_match = end, is_match
        return 0

    cdef int split(self, const Piece* piece, Pieces* parts, Context* context) except -1 nogil:
        cdef Search search
        cdef Match match
        cdef Part part = Part(0, 0, False)
        start_search(&search, piece, context)
        while search.position < piece.size:
            self.matcher.find_more(&search)
            for match in search.matches[:search.count]:
                if part.end < match.start:
                    self.advance(&part, match.start, False, piece, parts, context)
                self.advance(&part, match.end, True, piece, parts, context)
        if part.end < piece.size:
            self.advance(&part, piece.size, False, piece, parts, context)
        return self.flush(&part, piece, parts, context)

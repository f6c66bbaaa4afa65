"""Replaces the matches of a pattern with fixed text."""

cimport cython
from libc.stdint cimport uint8_t, uint32_t

from ctok_core.pieces cimport Context, Piece
from ctok_core.stages.matcher cimport Match, Matcher, Search, start_search
from ctok_core.stages.stage cimport (
    Rewriter, Writer, finish_writing, start_writing, write_copy, write_new
)


@cython.final
cdef class Replace(Rewriter):
    """The new text takes the offsets of the character before the match's end."""

    cdef Matcher matcher
    cdef bytes encoded
    cdef const uint8_t* content
    cdef size_t content_size

    def __cinit__(self, Matcher matcher not None, str content not None):
        self.matcher = matcher
        self.encoded = content.encode()
        self.content = self.encoded
        self.content_size = len(self.encoded)

    cdef int rewrite(self, Piece* piece, Context* context) except -1 nogil:
        cdef Search search
        cdef Match match
        cdef Writer writer = start_writing(piece, context)
        cdef uint32_t copied = 0
        start_search(&search, piece, context)
        while search.position < piece.size:
            self.matcher.find_more(&search)
            for match in search.matches[:search.count]:
                write_copy(&writer, copied, match.start)
                write_new(&writer, self.content, self.content_size, match.end - (match.end > 0))
                copied = match.end
        if writer.text:
            write_copy(&writer, copied, piece.size)
            finish_writing(&writer)
        return 0

cimport cython
from libc.stdint cimport int32_t, uint32_t

from ctok_core.engine.queries cimport Misses, Query
from ctok_core.engine.workspace cimport Output, Workspace
from ctok_core.models.model cimport Model
from ctok_core.pieces cimport Context, Piece, Pieces
from ctok_core.stages.chain cimport Chain
from ctok_core.stages.matcher cimport Matcher
from ctok_core.vocabulary cimport ID_MASK


cdef enum:
    # A chunk's tag is the call's Special, with these flags.
    STARTS_TEXT = 4
    ALIGNED = 8
    # A fragment's tag, to which STARTS_TEXT is added where special tokens are forbidden.
    FRAGMENT = 3
    # Not an id. In a record it marks a word without tokens, and alone a delicate chunk.
    NO_ID = ID_MASK


cdef struct Run:
    # Some consecutive fragments of one piece. Fragment i lies between cuts[i] and cuts[i + 1].
    const Piece* piece
    const uint32_t* cuts
    uint32_t count
    int32_t token  # if it is the whole piece, and already known
    bint cached
    uint32_t[2] uncut  # the cuts of a piece that has no others


cdef struct Stretch:
    size_t start
    size_t end


cdef struct Progress:
    # How far the results of a list of chunks have been written.
    size_t* ends  # in the output, by chunk
    uint32_t chunk
    uint32_t words  # begun in that chunk


@cython.final
cdef class Pipeline:
    cdef readonly Chain stages
    cdef readonly Matcher bypass
    cdef readonly Model model
    cdef bint has_words, starts_matter, carries_score

    cdef int resolve(self, Workspace space, const Misses* misses, bint aligned) except -1 nogil
    cdef int add_chunks(
        self, const Misses* misses, size_t first, size_t end, Pieces* pieces, Context* context
    ) except -1 nogil
    cdef bint redo_if_delicate(
        self, Workspace space, const Query* chunk, Stretch* result
    ) except -1 nogil
    cdef int encode_after(
        self, Workspace space, const Query* chunk, double* score, Output* output
    ) except -1 nogil
    cdef int encode_pieces(
        self, Workspace space, const Pieces* pieces, Progress* progress, bint aligned
    ) except -1 nogil
    cdef int divide(self, Run* run, bint aligned, Context* context) except -1 nogil
    cdef int write_ids(
        self, Workspace space, const Run* runs, size_t count, Progress* progress
    ) except -1 nogil
    cdef int encode_fragments(self, Workspace space, Query* queries, size_t count) except -1 nogil
    cdef int write_records(
        self, Workspace space, const Run* runs, size_t count, Progress* progress
    ) except -1 nogil
    cdef uint32_t count_word(self, const Piece* piece, Progress* progress) noexcept nogil

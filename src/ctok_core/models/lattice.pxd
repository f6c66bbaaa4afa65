cimport cython
from libc.stdint cimport uint32_t, uint64_t

from ctok_core.models.edges cimport Edges
from ctok_core.models.model cimport Word
from ctok_core.models.unigram cimport Cell, Unigram
from ctok_core.pieces cimport Context, Piece, Pieces


cdef struct Lattice:
    Cell* cells  # the best paths, as encoding finds them
    Edges edges


cdef struct Arc:
    # An edge among those that arrive at one node.
    size_t start  # a node
    uint32_t token
    double score
    const Arc* next


cdef struct Node:
    # A place between two bytes of the words, which are laid end to end.
    double score  # of the best path to here
    const Arc* best  # the last arc of that path
    const Arc* arcs


cdef int build(Lattice* lattice, Unigram model, const Word* word, Context* context) except -1 nogil
cdef double edge_score(Unigram model, uint32_t token) noexcept nogil
cdef double* sum_paths(
    Unigram model, const Edges* edges, uint32_t size, double alpha, Context* context
) except NULL nogil
cdef int sample_path(
    Unigram model, Word* word, double alpha, uint64_t* random, Context* context
) except -1 nogil


@cython.final
cdef class Paths:
    cdef Unigram model
    cdef Pieces pieces
    cdef Node* nodes
    cdef size_t last

    cdef int read(self, Pieces pieces, Context* context) except -1
    cdef int add_word(self, const Piece* piece, Context* context) except -1
    cdef list best(self, size_t count, Context* context)
    cdef Word* follow(self, tuple detours, Context* context) except NULL

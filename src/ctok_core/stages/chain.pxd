cimport cython
from cpython.ref cimport PyObject

from ctok_core.pieces cimport Context, Piece, Pieces
from ctok_core.stages.stage cimport Stage


@cython.final
cdef class Chain(Stage):
    cdef readonly tuple stages
    cdef PyObject** items
    cdef size_t count

    cdef int apply_to_str(self, str text, bint aligned, Pieces* pieces, Context* context) except -1


cdef int add_spans(Piece* piece, Context* context) except -1 nogil

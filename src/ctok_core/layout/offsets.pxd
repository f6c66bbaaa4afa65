cimport cython

from ctok_core.engine.rows cimport Rows
from ctok_core.engine.workspace cimport Record
from ctok_core.text cimport Text
from ctok_core.vocabulary cimport Vocabulary


@cython.final
cdef class OffsetRules:
    cdef Vocabulary vocabulary
    cdef bytes strips  # by id: whether the token takes in the whitespace around it
    cdef bint contiguous

    cdef void close_gaps(self, Rows rows) noexcept
    cdef void trim(self, Record* record, const Text* text, bint spares_space, bint mends) noexcept

from libc.stdint cimport int64_t, uint64_t

from ctok_core.engine.driver cimport Driver, Request
from ctok_core.engine.rows cimport IdObjects, Rows, Texts
from ctok_core.engine.workspace cimport Workspace
from ctok_core.text cimport Text


cdef class Encoder:
    cdef readonly Driver _driver
    cdef size_t id_limit
    cdef bytes before, after
    cdef Request default_request
    cdef Workspace space
    cdef uint64_t space_in_use

    cdef Request request(self, bint add_special_tokens, object special) except *
    cdef Workspace borrow(self)
    cdef void give_back(self, Workspace space) noexcept
    cdef Rows run(
        self,
        Workspace space,
        const Request* request,
        const Text* texts,
        size_t count,
        size_t units,
        object threads,
        int64_t* ends,
    )
    cdef object encode_one(self, object text, const Request* request, IdObjects objects=*)
    cdef Rows encode_many(self, Texts texts, const Request* request, object threads)

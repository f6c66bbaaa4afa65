from ctok_core.engine.driver cimport Driver, Request
from ctok_core.engine.rows cimport Rows
from ctok_core.engine.workspace cimport Workspace
from ctok_core.text cimport Text


cdef enum:
    # Less text than this is done before a second thread would wake.
    SHARED_UNITS = 48 << 10


cdef Rows encode_shared(
    Driver driver,
    Workspace space,
    const Request* request,
    const Text* texts,
    size_t count,
    size_t units,
    object requested_threads,
)

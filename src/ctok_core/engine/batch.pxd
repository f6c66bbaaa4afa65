from ctok_core.engine.driver cimport Driver, Request
from ctok_core.engine.rows cimport Rows
from ctok_core.engine.workspace cimport Workspace
from ctok_core.text cimport Text


cdef enum:
    SHARED_UNITS = 48 << 10  # this much text is always worth sharing


cdef inline bint may_divide(Driver driver, const Request* request) noexcept:
    """Offsets, limits and running scores all depend on what comes earlier in a text."""
    return not (request.aligned or request.limit or driver.pipeline.carries_score)


cdef Rows encode_shared(
    Driver driver,
    Workspace space,
    const Request* request,
    const Text* texts,
    size_t count,
    size_t units,
    size_t threads,
)

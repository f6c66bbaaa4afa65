"""The context of a call, and stopping a long one."""

from cpython.exc cimport PyErr_CheckSignals

from ctok_core.memory cimport arena_free, arena_reset
from ctok_core.primitives cimport atomic_load


class Cancelled(Exception):
    """Unwinds one thread after the call has failed on another. It never reaches the caller."""


cdef class Call:
    """Owns the context of one thread's part in a call."""

    def __cinit__(self, int special=MATCH):
        self.context.special = <Special>special
        self.context.handles_signals = True

    def __dealloc__(self):
        arena_free(&self.context.arena)

    cdef void clear(self) noexcept nogil:
        arena_reset(&self.context.arena)


cdef int raise_pending(bint cancelled) except -1 with gil:
    if cancelled:
        raise Cancelled
    return PyErr_CheckSignals()


cdef int check_interrupt(Context* context) except -1 nogil:
    cdef bint cancelled = context.cancelled and atomic_load(context.cancelled)
    context.work = 0
    return raise_pending(cancelled) if cancelled or context.handles_signals else 0

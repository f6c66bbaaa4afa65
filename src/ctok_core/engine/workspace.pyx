"""The memory that one thread encodes in."""

cimport cython
from libc.stdlib cimport free

from ctok_core.engine.cache cimport release
from ctok_core.memory cimport arena_free, arena_reset, reallocate


cdef enum:
    LARGEST_KEPT_OUTPUT = 1 << 18


cdef int grow(Output* output, size_t extra) except -1 nogil:
    cdef size_t capacity = max(output.count + extra + PADDING, 2 * output.capacity)
    output.items = <uint32_t*>reallocate(output.items, capacity, sizeof(uint32_t))
    output.capacity = capacity
    return 0


cdef inline void empty(Output* output) noexcept nogil:
    output.count = output.discarded = 0
    if output.capacity > LARGEST_KEPT_OUTPUT:
        free(output.items)
        output.items, output.capacity = NULL, 0


@cython.final
cdef class Workspace(Call):
    def __dealloc__(self):
        release(self.table)
        arena_free(&self.spare_arena)
        free(self.fresh.items)
        free(self.output.items)

    cdef void shrink(self) noexcept nogil:
        """Forget the last call, and give back what only an unusual one needs."""
        arena_reset(&self.context.arena)
        arena_reset(&self.spare_arena)
        empty(&self.fresh)
        empty(&self.output)
        if self.partner is not None and self.partner.table != self.table:
            release(self.partner.table)  # or it would keep an outgrown one alive
            self.partner.table = NULL

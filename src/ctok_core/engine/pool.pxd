from libc.stdint cimport uint64_t

from ctok_core.pieces cimport Context


cdef class Job:
    cdef uint64_t cancelled
    cdef uint64_t tasks_taken
    cdef list errors

    cdef int work(self, size_t worker, Context* context) except -1 nogil
    cdef size_t take_task(self) noexcept nogil
    cdef int run(self, size_t threads) except -1


cpdef size_t thread_count(object requested) except 0
cdef double handover_time() noexcept

cdef bint try_lock(uint64_t* word) noexcept nogil
cdef void lock(uint64_t* word) noexcept nogil
cdef void unlock(uint64_t* word) noexcept nogil

"""Runs one job on several threads, without the GIL.

The caller works too, and never waits for a worker that has not begun. Workers start when first
needed, and a forked child starts its own.
"""

import operator
import os
import threading

cimport cython
from cpython.pythread cimport (
    NOWAIT_LOCK,
    WAIT_LOCK,
    PyThread_acquire_lock,
    PyThread_allocate_lock,
    PyThread_free_lock,
    PyThread_release_lock,
    PyThread_type_lock,
)
from cpython.ref cimport PyObject
from cpython.time cimport perf_counter_ns
from libc.stdint cimport int64_t
from libc.stdlib cimport getenv

from ctok_core.pieces cimport Call, check_interrupt
from ctok_core.primitives cimport atomic_add, atomic_load, atomic_store, atomic_swap_if, pause

from ctok_core.engine.cpus import usable_cpus


cdef extern from "pythread.h" nogil:
    int PyThread_acquire_lock_timed(PyThread_type_lock, long long microseconds, int interruptible)


cdef enum:
    IDLE = 0
    ASLEEP = 1
    OFFERED = 2
    WORKING = 3
    SPINS = 2000  # some tens of microseconds, about the cost of sleeping and waking
    SLOWEST_HANDOVER = 300  # nanoseconds; more is an interruption
    MAX_THREADS = 1024

# A held lock stores this, so a child can tell those whose holder did not survive the fork.
cdef uint64_t generation = 1
cdef list idle_workers = []
cdef size_t worker_count = 0
cdef size_t cpu_count = 0
cdef double handover = 50


cdef bint try_lock(uint64_t* word) noexcept nogil:
    cdef uint64_t holder = atomic_load(word)
    return holder != generation and atomic_swap_if(word, holder, generation)


cdef void lock(uint64_t* word) noexcept nogil:
    """Take a spin lock, which is for a few instructions only. Zero is unlocked."""
    while not try_lock(word):
        pause()


cdef void unlock(uint64_t* word) noexcept nogil:
    atomic_store(word, 0)


def _forget_workers():
    global generation, worker_count, cpu_count
    generation += 1
    idle_workers.clear()
    worker_count = cpu_count = 0


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_workers)


cpdef size_t thread_count(object requested) except 0:
    """Resolve a `threads=` argument: None means CTOK_THREADS, or else every usable CPU."""
    global cpu_count
    if requested is None:
        # os.environ takes most of a microsecond to find nothing.
        if not getenv("CTOK_THREADS") or not (setting := os.environ.get("CTOK_THREADS")):
            cpu_count = cpu_count or usable_cpus()
            return cpu_count
        if not setting.strip().isdecimal() or int(setting) < 1:
            raise ValueError(f"CTOK_THREADS is {setting!r}; set it to 1 or more, or unset it")
        requested = int(setting)
    if operator.index(requested) < 1:
        raise ValueError(f"threads is {requested}; pass 1 or more, or None for every CPU")
    return min(requested, MAX_THREADS)


cdef double handover_time() noexcept:
    """Return the nanoseconds that offering a job has lately taken.

    It moves one cache line, which is several times slower between cores that share no cache.
    """
    return handover


cdef class Job:
    """Work that any number of threads can share. Subclasses define work()."""

    cdef int work(self, size_t worker, Context* context) except -1 nogil:
        """Do tasks until none is left. Only worker 0, the caller, is sure to be called."""
        raise NotImplementedError

    cdef size_t take_task(self) noexcept nogil:
        """Return 0, 1, 2 and so on, each to one thread; after a failure, a number past any."""
        if atomic_load(&self.cancelled):
            return <size_t>-1
        return atomic_add(&self.tasks_taken, 1)

    cdef int run(self, size_t threads) except -1:
        """Call work() on up to this many threads, and raise the first error of any."""
        cdef Call call = Call()
        cdef Worker worker
        cdef list helpers = []
        self.cancelled = self.tasks_taken = 0
        self.errors = []
        call.context.cancelled = &self.cancelled
        try:
            while len(helpers) + 1 < threads and (worker := hire(threads - 1)) is not None:
                helpers.append(worker)
                worker.offer(self, len(helpers))
            with nogil:
                self.work(0, &call.context)
            for worker in helpers:
                with nogil:
                    worker.wait(&call.context)
        except BaseException as error:
            self.errors.append(error)
            atomic_store(&self.cancelled, 1)
            for worker in helpers:
                with nogil:
                    worker.wait(NULL)
        idle_workers.extend(helpers)
        if self.errors:
            error, self.errors = self.errors[0], None
            raise error
        return 0


cdef Worker hire(size_t most_workers):
    global worker_count
    try:
        return idle_workers.pop()
    except IndexError:
        if worker_count >= most_workers:
            return None
    worker = Worker()
    try:
        threading.Thread(target=worker.serve, name="ctok", daemon=True).start()
    except RuntimeError:  # the system has no thread to spare, or Python is shutting down
        return None
    worker_count += 1
    return worker


@cython.final
cdef class Worker:
    cdef uint64_t state
    cdef PyThread_type_lock wake, done  # each is released once to pass a signal
    cdef PyObject* job
    cdef size_t number
    cdef bint awaited

    def __cinit__(self):
        self.wake, self.done = PyThread_allocate_lock(), PyThread_allocate_lock()
        if not self.wake or not self.done:
            raise MemoryError
        PyThread_acquire_lock(self.wake, NOWAIT_LOCK)
        PyThread_acquire_lock(self.done, NOWAIT_LOCK)

    def __dealloc__(self):
        if self.wake:
            PyThread_free_lock(self.wake)
        if self.done:
            PyThread_free_lock(self.done)

    cdef void offer(self, Job job, size_t number) noexcept:
        global handover
        self.job, self.number, self.awaited = <PyObject*>job, number, True
        cdef int64_t started = perf_counter_ns()
        if atomic_swap_if(&self.state, IDLE, OFFERED):
            handover += (min(perf_counter_ns() - started, SLOWEST_HANDOVER) - handover) / 16
        else:
            atomic_store(&self.state, OFFERED)
            PyThread_release_lock(self.wake)

    cdef int wait(self, Context* interruptible) except -1 nogil:
        """Withdraw the offer, or wait until the job has been left."""
        if self.awaited and not atomic_swap_if(&self.state, OFFERED, IDLE):
            for _ in range(SPINS):
                if atomic_load(&self.state) != WORKING:
                    break
                pause()
            while PyThread_acquire_lock_timed(self.done, 50_000, False) != 1:
                if interruptible:
                    check_interrupt(interruptible)
        self.awaited = False
        return 0

    cdef void take_offer(self) noexcept nogil:
        while not atomic_swap_if(&self.state, OFFERED, WORKING):
            for _ in range(SPINS):
                if atomic_load(&self.state) == OFFERED:
                    break
                pause()
            if atomic_swap_if(&self.state, IDLE, ASLEEP):
                PyThread_acquire_lock(self.wake, WAIT_LOCK)

    cdef void leave_job(self) noexcept nogil:
        atomic_store(&self.state, IDLE)
        PyThread_release_lock(self.done)

    def serve(self):
        cdef Call call = Call()
        call.context.handles_signals = False
        while True:
            try:
                with nogil:
                    while True:
                        self.take_offer()
                        call.context.cancelled = &(<Job>self.job).cancelled
                        (<Job>self.job).work(self.number, &call.context)
                        call.clear()
                        self.leave_job()
            except BaseException as error:
                (<Job>self.job).errors.append(error)
                atomic_store(&(<Job>self.job).cancelled, 1)
            call.clear()
            self.leave_job()

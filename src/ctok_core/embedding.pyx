"""Implements public/ctok_api.h, and is all that stands between it and the engine.

The engine reports failure by a Python exception, which lives in the thread's Python state. So a
thread that Python never saw needs such a state during a call, though not the GIL.
"""

cimport cython
from cpython.object cimport PyObject
from cpython.pycapsule cimport PyCapsule_New
from cpython.ref cimport Py_DECREF, Py_INCREF
from libc.stdint cimport int64_t, uint8_t, uint32_t, uint64_t
from libc.stdlib cimport free

from ctok_core.decoding.decoder cimport Decoder
from ctok_core.engine.driver cimport Driver, Request
from ctok_core.engine.encoder cimport Encoder
from ctok_core.engine.workspace cimport Workspace, room_for
from ctok_core.public.ctok_api cimport (
    CTOK_API_VERSION,
    CTOK_BAD_INPUT,
    CTOK_CAPSULE_NAME,
    CTOK_FAILED,
    CTOK_NO_MEMORY,
    CTOK_OK,
    CTOK_SPECIAL_DEFAULT,
    CTOK_SPECIAL_ERROR,
    CTOK_SPECIAL_TOKEN,
    ctok_api,
    ctok_handle,
)
from ctok_core.memory cimport reallocate
from ctok_core.text cimport UTF8, Text

from ctok_core.stages.added_tokens import SpecialTokenFound


cdef extern from "Python.h" nogil:
    ctypedef struct PyThreadState
    ctypedef enum PyGILState_STATE:
        PyGILState_LOCKED
    PyGILState_STATE PyGILState_Ensure()
    void PyGILState_Release(PyGILState_STATE)
    PyThreadState* PyGILState_GetThisThreadState()
    uint64_t PyThreadState_GetID(PyThreadState*)


cdef enum:
    USUAL_TOKEN_SIZE = 8  # bytes, generously


cdef struct Job:
    # The arguments and the result of one call.
    const void* items
    size_t count
    bint flag  # add_special_tokens, or skip_special_tokens
    int special
    size_t result_count


@cython.final
@cython.internal
cdef class Handle:
    cdef Encoder tokenizer  # owns the ids that the requests point to
    cdef Driver driver
    cdef Decoder decoder
    cdef Workspace space
    cdef Request[2][4] requests  # by add_special_tokens and special
    cdef uint8_t* text
    cdef size_t text_capacity
    cdef bytes message
    cdef uint64_t opening_thread

    def __cinit__(self, Encoder tokenizer not None):
        cdef int add, mode
        for add in range(2):
            for mode, special in enumerate([None, "match", "text", "error"]):
                self.requests[add][mode] = tokenizer.request(add, special)
        self.tokenizer, self.driver, self.decoder = tokenizer, tokenizer._driver, tokenizer._decoder
        self.space = Workspace()
        self.space.context.handles_signals = False  # which would take the GIL
        self.message = b""

    def __dealloc__(self):
        free(self.text)


cdef int encode_job(Handle handle, Job* job) except -1 nogil:
    cdef Text text = Text(job.items, job.count, UTF8)
    cdef int64_t end = 0
    if not CTOK_SPECIAL_DEFAULT <= job.special <= CTOK_SPECIAL_ERROR:
        raise ValueError("special is none of the CTOK_SPECIAL_ constants")
    handle.space.shrink()
    room_for(&handle.space.output, 0)  # so that even no ids have an address
    handle.driver.encode(handle.space, &handle.requests[job.flag][job.special], &text, 1, &end)
    job.result_count = end
    return 0


cdef int decode_job(Handle handle, Job* job) except -1 nogil:
    cdef size_t size = job.count * USUAL_TOKEN_SIZE
    while True:
        if size >= handle.text_capacity:
            handle.text = <uint8_t*>reallocate(handle.text, size + 1, 1)
            handle.text_capacity = size + 1
        size = handle.decoder.decode_into(
            <const uint32_t*>job.items, job.count, job.flag, handle.text, handle.text_capacity
        )
        if size < handle.text_capacity:
            break
    handle.text[size] = 0
    job.result_count = size
    return 0


# A job under a type that makes Cython leave its exception pending, for take_error().
ctypedef int (*Work)(Handle, Job*) noexcept nogil


cdef int raise_pending() except -1:
    return -1


cdef int take_error(Handle handle) noexcept with gil:
    try:
        raise_pending()
    except MemoryError:
        handle.message = b"out of memory"
        return CTOK_NO_MEMORY
    except SpecialTokenFound as error:
        handle.message = f"found the special token {error.args[0]!r}".encode()
        return CTOK_SPECIAL_TOKEN
    except BaseException as error:
        handle.message = str(error).encode(errors="replace")
        return CTOK_BAD_INPUT if isinstance(error, ValueError) else CTOK_FAILED
    return CTOK_FAILED


cdef int run(Work work, Handle handle, Job* job) noexcept nogil:
    if not PyGILState_GetThisThreadState():
        return run_with_new_state(work, handle, job)
    return take_error(handle) if work(handle, job) else CTOK_OK


cdef int run_with_new_state(Work work, Handle handle, Job* job) noexcept with gil:
    with nogil:
        return run(work, handle, job)


cdef int open_handle(PyObject* tokenizer, ctok_handle** result) noexcept with gil:
    cdef Handle handle
    result[0] = NULL
    if not tokenizer or not isinstance(<object>tokenizer, Encoder):
        return CTOK_BAD_INPUT
    try:
        handle = Handle(<object>tokenizer)
    except Exception as error:
        return CTOK_NO_MEMORY if isinstance(error, MemoryError) else CTOK_FAILED
    # One more claim on this thread's state keeps it, so that later calls need not make one.
    PyGILState_Ensure()
    handle.opening_thread = PyThreadState_GetID(PyGILState_GetThisThreadState())
    Py_INCREF(handle)
    result[0] = <ctok_handle*><void*>handle
    return CTOK_OK


cdef void close_handle(ctok_handle* handle) noexcept with gil:
    if handle:
        if (<Handle>handle).opening_thread == PyThreadState_GetID(PyGILState_GetThisThreadState()):
            PyGILState_Release(PyGILState_LOCKED)
        Py_DECREF(<Handle>handle)


cdef int encode(
    ctok_handle* handle,
    const char* text,
    size_t size,
    int add_special_tokens,
    int special,
    const uint32_t** ids,
    size_t* count,
) noexcept nogil:
    cdef Job job = Job(text, size, add_special_tokens != 0, special, 0)
    cdef int status = run(<Work>encode_job, <Handle>handle, &job)
    ids[0], count[0] = (<Handle>handle).space.output.items, job.result_count
    return status


cdef int decode(
    ctok_handle* handle,
    const uint32_t* ids,
    size_t count,
    int skip_special_tokens,
    const char** text,
    size_t* size,
) noexcept nogil:
    cdef Job job = Job(ids, count, skip_special_tokens != 0, 0, 0)
    cdef int status = run(<Work>decode_job, <Handle>handle, &job)
    text[0], size[0] = <const char*>(<Handle>handle).text, job.result_count
    return status


cdef const char* last_error(ctok_handle* handle) noexcept with gil:
    return (<Handle>handle).message


cdef ctok_api api = ctok_api(
    CTOK_API_VERSION, open_handle, close_handle, encode, decode, last_error
)
_c_api = PyCapsule_New(&api, CTOK_CAPSULE_NAME, NULL)

"""Uses the C interface as another library would, on a thread that Python never saw."""

from cpython.object cimport PyObject
from cpython.pythread cimport (
    WAIT_LOCK,
    PyThread_acquire_lock,
    PyThread_allocate_lock,
    PyThread_free_lock,
    PyThread_release_lock,
    PyThread_start_new_thread,
    PyThread_type_lock,
)
from ctok_api cimport ctok_api, ctok_handle, ctok_import
from libc.stdint cimport uint32_t


cdef extern from "pythread.h":
    int PyThread_acquire_lock_timed(PyThread_type_lock, long long microseconds, int) nogil


cdef enum Step:
    OPEN, ENCODE, DECODE, CLOSE, STOP

cdef const ctok_api* api = ctok_import()


cdef void serve(void* client) noexcept nogil:
    cdef Step step = OPEN
    while step != STOP:
        PyThread_acquire_lock((<Client>client).asked, WAIT_LOCK)
        step = (<Client>client).step
        (<Client>client).perform()
        PyThread_release_lock((<Client>client).answered)


cdef class Client:
    """Makes each call on its own thread if `foreign`. With `keep_gil`, waits for it in the GIL."""

    cdef public bint foreign, keep_gil
    cdef PyThread_type_lock asked, answered
    cdef Step step
    cdef PyObject* tokenizer
    cdef ctok_handle* handle
    cdef const char* text
    cdef const uint32_t* ids
    cdef size_t size, count
    cdef int flag, special, status

    def __enter__(self):
        self.asked, self.answered = PyThread_allocate_lock(), PyThread_allocate_lock()
        PyThread_acquire_lock(self.asked, WAIT_LOCK)
        PyThread_acquire_lock(self.answered, WAIT_LOCK)
        PyThread_start_new_thread(serve, <void*>self)
        return self

    def __exit__(self, *error):
        self.keep_gil = False
        self.call(CLOSE)
        self.foreign = True
        self.call(STOP)
        PyThread_free_lock(self.asked)
        PyThread_free_lock(self.answered)

    cdef void perform(self) noexcept nogil:
        if self.step == OPEN:
            self.status = api.open(self.tokenizer, &self.handle)
        elif self.step == ENCODE:
            self.status = api.encode(
                self.handle, self.text, self.size, self.flag, self.special, &self.ids, &self.count
            )
        elif self.step == DECODE:
            self.status = api.decode(
                self.handle, self.ids, self.count, self.flag, &self.text, &self.size
            )
        elif self.step == CLOSE:
            api.close(self.handle)

    cdef int call(self, Step step) except -1:
        self.step = step
        if not self.foreign:
            self.perform()
            return self.status
        PyThread_release_lock(self.asked)
        if self.keep_gil and PyThread_acquire_lock_timed(self.answered, 20_000_000, 0):
            return self.status
        with nogil:
            PyThread_acquire_lock(self.answered, WAIT_LOCK)
        if self.keep_gil:
            raise RuntimeError("the call waited for the GIL")
        return self.status

    def open(self, tokenizer):
        self.tokenizer = <PyObject*>tokenizer
        return self.call(OPEN)

    def encode(self, bytes text, int add_special_tokens=True, int special=0):
        """Return the ids, or the code of the failure."""
        self.text, self.size, self.flag, self.special = text, len(text), add_special_tokens, special
        return self.call(ENCODE) or [token for token in self.ids[:self.count]]

    def decode(self, bytes ids, int skip_special_tokens=False):
        """Take packed uint32, and return the text with its NUL, or the code of the failure."""
        self.ids, self.count = <const uint32_t*><const char*>ids, len(ids) // 4
        self.flag = skip_special_tokens
        return self.call(DECODE) or self.text[:self.size + 1]

    def error(self):
        return api.error(self.handle).decode()

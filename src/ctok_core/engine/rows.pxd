cimport cython
from cpython.ref cimport PyObject
from libc.stdint cimport int64_t, uint32_t, uint64_t, uintptr_t

from ctok_core.primitives cimport atomic_load
from ctok_core.text cimport Text


cdef class Texts:
    cdef Text* items
    cdef size_t count
    cdef size_t units  # in all
    cdef object owner  # keeps the characters alive


@cython.final
cdef class Rows:
    cdef uint32_t* items
    cdef int64_t* starts  # in items; one more than there are rows
    cdef size_t count


@cython.final
cdef class IdObjects:
    cdef uint64_t* objects  # a PyObject* for each id, or 0 until it is first needed
    cdef size_t size
    cdef object make

    cdef list list_of(self, const uint32_t* ids, size_t count)
    cdef uint64_t create(self, uint32_t id) except 0

    cdef inline PyObject* find(self, uint32_t id) except NULL:
        """Return a borrowed reference to the object of an id below the size."""
        return <PyObject*><uintptr_t>(atomic_load(self.objects + id) or self.create(id))

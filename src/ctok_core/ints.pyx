"""Builds lists of ints without making or reading an int, which would cost more than encoding.

As CPython does for the smallest, this keeps one immortal object for each value, in an array. So an
int's address follows from its value, and a new reference need not be counted. The array fills from
the bottom as ints are needed, and is shared by all tokenizers.
"""

from cpython.list cimport PyList_New
from cpython.object cimport PyObject
from cpython.ref cimport Py_DECREF, Py_INCREF
from cpython.sequence cimport PySequence_Fast_ITEMS
from libc.stdint cimport uint64_t, uintptr_t
from libc.string cimport memcpy

from ctok_core.primitives cimport atomic_add, atomic_load, atomic_store, atomic_swap_if, prefetch


cdef extern from "Python.h":
    ctypedef struct PyLongObject:
        pass

    void Py_SET_REFCNT(void* item, Py_ssize_t count)


cdef enum:
    MOST_KEPT = 1 << 18
    # So many ordinary ints are made before each step by which the array fills.
    MADE_PER_STEP = 256
    STEP = 4096

# Python 3.11 cannot count this down. Later versions read it as immortal: by its low half, or
# without the GIL by its size.
cdef Py_ssize_t IMMORTAL = 1LL << 60 | 3LL << 30

cdef PyLongObject[MOST_KEPT] kept
cdef size_t int_size = int.__sizeof__(MOST_KEPT)  # an int is allocated without the struct's padding
cdef uint64_t made_count = 0, filling = 0

# The interpreter's own come first, since programs get away with comparing those by identity.
cdef PyLongObject* smallest = <PyLongObject*><uintptr_t>id(0)
cdef size_t smallest_count = 0
while id(smallest_count) == <uintptr_t>(smallest + smallest_count):
    Py_SET_REFCNT(smallest + smallest_count, IMMORTAL)
    smallest_count += 1
cdef uint64_t kept_count = smallest_count
cdef PyLongObject* arrays[2]
arrays[0], arrays[1] = kept, smallest


cdef int keep_more() except -1:
    cdef size_t value, end
    cdef object original
    if not atomic_swap_if(&filling, 0, 1):
        return 0
    try:
        end = min(kept_count + STEP, <size_t>MOST_KEPT)
        for value in range(kept_count, end):
            original = value
            memcpy(kept + value, <PyObject*>original, int_size)
            Py_SET_REFCNT(kept + value, IMMORTAL)
        atomic_store(&kept_count, end)
    finally:
        atomic_store(&filling, 0)
    return 0


cdef PyObject* make(int64_t value) except NULL:
    """Return a new reference to an int that is not kept."""
    if <uint64_t>value < MOST_KEPT and not (atomic_add(&made_count, 1) + 1) % MADE_PER_STEP:
        keep_more()
    cdef object item = value
    Py_INCREF(item)
    return <PyObject*>item


cdef inline PyObject* reference(int64_t value) except NULL:
    if <uint64_t>value >= atomic_load(&kept_count):
        return make(value)
    cdef PyLongObject* item = arrays[<uint64_t>value < smallest_count] + value  # without a branch
    prefetch(item)  # for whoever reads or frees the list
    return <PyObject*>item


cdef list id_list(const uint32_t* ids, size_t count):
    cdef list result = PyList_New(count)
    cdef PyObject** slots = PySequence_Fast_ITEMS(result)
    cdef size_t i
    for i in range(count):
        slots[i] = reference(ids[i])
    return result


cdef list int_list(const int64_t* values, size_t count, bint negative_is_none):
    cdef list result = PyList_New(count)
    cdef PyObject** slots = PySequence_Fast_ITEMS(result)
    cdef size_t i
    for i in range(count):
        if negative_is_none and values[i] < 0:
            Py_INCREF(None)
            slots[i] = <PyObject*>None
        else:
            slots[i] = reference(values[i])
    return result


cdef object int_object(int64_t value):
    cdef PyObject* item = reference(value)
    cdef object result = <object>item
    Py_DECREF(result)
    return result

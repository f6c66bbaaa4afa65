"""Builds lists of offsets.

Making and freeing their items would cost more than encoding, so the short spans near a text's start
are made once and shared. All of them together take about 5 MB.
"""

from cpython.list cimport PyList_New, PyList_SET_ITEM
from cpython.ref cimport Py_INCREF, PyObject
from cpython.tuple cimport PyTuple_New, PyTuple_SET_ITEM
from libc.stdint cimport uint64_t

from ctok_core.engine.rows cimport IdObjects
from ctok_core.ints cimport int_object


cdef extern from "Python.h":
    void PyObject_GC_UnTrack(void*)
    int PyGC_Disable()
    int PyGC_Enable()


cdef enum:
    KEPT_STARTS = 4096
    KEPT_SIZES = 16

cdef IdObjects SPANS = IdObjects(KEPT_STARTS * KEPT_SIZES, lambda key: kept_span(key))


cdef inline object new_span(object start, object end):
    span = PyTuple_New(2)
    PyObject_GC_UnTrack(<PyObject*>span)  # a pair of ints is in no cycle
    Py_INCREF(start)
    PyTuple_SET_ITEM(span, 0, start)
    Py_INCREF(end)
    PyTuple_SET_ITEM(span, 1, end)
    return span


cdef object kept_span(size_t key):
    cdef size_t start = key // KEPT_SIZES
    return new_span(int_object(start), int_object(start + key % KEPT_SIZES))


cdef list span_list(const int64_t* values, size_t count):
    """Return a (start, end) for each two values, which are not negative."""
    cdef list result = PyList_New(count)
    cdef int64_t start, end, last_end = -1
    cdef size_t i
    end_object = None
    cdef bint was_collecting = PyGC_Disable()  # it would run every few hundred tuples, in vain
    try:
        for i in range(count):
            start, end = values[2 * i], values[2 * i + 1]
            if start < KEPT_STARTS and <uint64_t>(end - start) < KEPT_SIZES:
                span = <object>SPANS.find(start * KEPT_SIZES + end - start)
            else:
                start_object = end_object if start == last_end else int_object(start)
                end_object, last_end = int_object(end), end
                span = new_span(start_object, end_object)
            Py_INCREF(span)
            PyList_SET_ITEM(result, i, span)
    finally:
        if was_collecting:
            PyGC_Enable()
    return result

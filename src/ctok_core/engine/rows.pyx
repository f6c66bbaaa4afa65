"""What goes into a batch, what comes out, and how ids become Python objects."""

cimport cython
from cpython.buffer cimport PyBuffer_FillInfo
from cpython.list cimport PyList_New
from cpython.ref cimport Py_INCREF, Py_XDECREF, PyObject
from cpython.sequence cimport PySequence_Fast_ITEMS
from libc.stdint cimport uintptr_t
from libc.stdlib cimport free
from libc.string cimport memcpy

from ctok_core.ints cimport id_list
from ctok_core.memory cimport allocate, reallocate
from ctok_core.primitives cimport atomic_load, atomic_swap_if
from ctok_core.text cimport view_str


cdef class Texts:
    """Texts to be read in place. This class takes an iterable of str; subclasses fill `items`."""

    def __init__(self, texts):
        if self.owner is not None:
            raise TypeError("these texts are already set")
        if isinstance(texts, (str, bytes)):
            raise TypeError(
                f"expected several texts, not one {type(texts).__name__}; put it in a list"
            )
        cdef tuple snapshot = tuple(texts)
        self.owner = snapshot
        self.items = <Text*>reallocate(NULL, len(snapshot), sizeof(Text))
        for text in snapshot:
            if not isinstance(text, str):
                raise TypeError(f"text {self.count} is {type(text).__name__}, not str")
            self.items[self.count] = view_str(<str>text)
            self.units += self.items[self.count].length
            self.count += 1

    def __dealloc__(self):
        free(self.items)

    def __len__(self):
        return self.count

    def __iter__(self):
        """Iterate over the strs that were given, which messages quote."""
        return iter(self.owner if type(self) is Texts else ())


@cython.final
cdef class Rows:
    """The flat results of a batch. Its buffer is the uint32 items; `row_starts()` has the rest."""

    def __cinit__(self, uint32_t count):
        self.starts = <int64_t*>allocate(count + 1, sizeof(int64_t))
        self.count = count

    def __dealloc__(self):
        free(self.items)
        free(self.starts)

    @staticmethod
    def of(bytes items not None, bytes starts not None):
        """Copy rows from the bytes of their items and of `row_starts()`."""
        cdef Rows rows = Rows(len(starts) // sizeof(int64_t) - 1)
        cdef size_t i
        memcpy(rows.starts, <const char*>starts, (rows.count + 1) * sizeof(int64_t))
        for i in range(rows.count):
            if not 0 <= rows.starts[i] <= rows.starts[i + 1]:
                raise ValueError(f"row {i} ends before it starts")
        if rows.starts[rows.count] != len(items) // sizeof(uint32_t):
            raise ValueError("the rows do not end with the items")
        rows.items = <uint32_t*>reallocate(NULL, len(items), 1)
        memcpy(rows.items, <const char*>items, len(items))
        return rows

    def __len__(self):
        return self.count

    def __getbuffer__(self, Py_buffer* view, int flags):
        PyBuffer_FillInfo(
            view, self, self.items, self.starts[self.count] * sizeof(uint32_t), 0, flags
        )

    def row_starts(self):
        """Return, as int64, where each row starts among the items, and then their end."""
        return (<char*>self.starts)[:(self.count + 1) * sizeof(int64_t)]

    def lists(self):
        return [
            id_list(self.items + self.starts[i], self.starts[i + 1] - self.starts[i])
            for i in range(self.count)
        ]


@cython.final
cdef class IdObjects:
    """Keeps `make(id)` for each id below `size`, so that a new list is the only allocation."""

    def __cinit__(self, size_t size, make not None):
        self.objects = <uint64_t*>allocate(size, sizeof(uint64_t))
        self.size, self.make = size, make

    def __dealloc__(self):
        cdef size_t i
        for i in range(self.size):
            Py_XDECREF(<PyObject*><uintptr_t>self.objects[i])
        free(self.objects)

    cdef uint64_t create(self, uint32_t id) except 0:
        item = self.make(id)
        if atomic_swap_if(self.objects + id, 0, <uintptr_t><PyObject*>item):
            Py_INCREF(item)
        return atomic_load(self.objects + id)

    cdef list list_of(self, const uint32_t* ids, size_t count):
        """Return the objects of these ids, which must be below the size."""
        cdef list result = PyList_New(count)
        cdef PyObject** slots = PySequence_Fast_ITEMS(result)
        cdef PyObject* item
        cdef size_t i
        for i in range(count):
            slots[i] = item = self.find(ids[i])
            Py_INCREF(<object>item)
        return result

"""Arrow's C data interface: string arrays are read in place, and rows are lent as a list array.

The structs are those of https://arrow.apache.org/docs/format/CDataInterface.html, and travel in
capsules as its PyCapsule interface says. Buffers come without sizes, so the producer is trusted.
"""

cimport cython
from cpython.pycapsule cimport PyCapsule_GetPointer, PyCapsule_New
from cpython.ref cimport Py_INCREF, Py_XDECREF, PyObject
from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t
from libc.stdlib cimport free
from libc.string cimport memcpy

from ctok_core.engine.rows cimport Rows, Texts
from ctok_core.memory cimport allocate, reallocate
from ctok_core.text cimport UTF8, Text


cdef extern from "Python.h":
    bint Py_IsInitialized() nogil
    void* capsule_content "PyCapsule_GetPointer" (PyObject*, const char*)


cdef struct ArrowSchema:
    const char* format
    const char* name
    const char* metadata
    int64_t flags
    int64_t n_children
    ArrowSchema** children
    ArrowSchema* dictionary
    void (*release)(ArrowSchema*) noexcept nogil
    void* private_data


cdef struct ArrowArray:
    int64_t length
    int64_t null_count
    int64_t offset
    int64_t n_buffers
    int64_t n_children
    const void** buffers
    ArrowArray** children
    ArrowArray* dictionary
    void (*release)(ArrowArray*) noexcept nogil
    void* private_data


cdef struct ArrowArrayStream:
    int (*get_schema)(ArrowArrayStream*, ArrowSchema*) noexcept nogil
    int (*get_next)(ArrowArrayStream*, ArrowArray*) noexcept nogil
    const char* (*get_last_error)(ArrowArrayStream*) noexcept nogil
    void (*release)(ArrowArrayStream*) noexcept nogil
    void* private_data


cdef struct StringView:
    int32_t size
    int32_t prefix  # a short string starts here
    int32_t buffer
    int32_t offset


cdef enum:
    NULLABLE = 2
    LONGEST_INLINE_VIEW = 12


cdef void drop_schema(PyObject* capsule) noexcept:
    cdef ArrowSchema* schema = <ArrowSchema*>capsule_content(capsule, "arrow_schema")
    if schema.release:
        schema.release(schema)
    free(schema)


cdef void drop_array(PyObject* capsule) noexcept:
    cdef ArrowArray* array = <ArrowArray*>capsule_content(capsule, "arrow_array")
    if array.release:
        array.release(array)
    free(array)


ctypedef void (*Destructor)(object) noexcept


cdef object empty_schema():
    return PyCapsule_New(allocate(1, sizeof(ArrowSchema)), "arrow_schema", <Destructor>drop_schema)


cdef object empty_array():
    return PyCapsule_New(allocate(1, sizeof(ArrowArray)), "arrow_array", <Destructor>drop_array)


cdef ArrowSchema* schema_in(object capsule) except NULL:
    return <ArrowSchema*>PyCapsule_GetPointer(capsule, "arrow_schema")


cdef ArrowArray* array_in(object capsule) except NULL:
    return <ArrowArray*>PyCapsule_GetPointer(capsule, "arrow_array")


# Reading

cdef int check_type(const ArrowSchema* schema) except -1:
    if not schema.release:
        raise ValueError("this Arrow data has been used up; ask its source for it again")
    cdef bytes code = schema.dictionary.format if schema.dictionary else schema.format
    if code == b"+s":
        raise TypeError("expected texts, not a table; pass one of its columns")
    if code not in (b"u", b"U", b"vu", b"n"):
        raise TypeError(
            f"expected an Arrow array of strings, not one of format {code.decode()!r};"
            " cast it to string"
        )
    return 0


cdef bint find_text(
    const ArrowSchema* schema, const ArrowArray* array, int64_t row, Text* text
) noexcept nogil:
    """Point `text` at a row of an array that passed check_type(). Return False for a null."""
    cdef char code = schema.format[0]
    if code == b"n":
        return False
    cdef const uint8_t* validity = <const uint8_t*>array.buffers[0]
    cdef const uint8_t* data
    cdef const StringView* view
    cdef int64_t start, end
    cdef uint64_t index = 0
    cdef size_t width
    row += array.offset
    if validity and not validity[row // 8] >> row % 8 & 1:
        return False
    if schema.dictionary:
        width = 1 if code in b"cC" else 2 if code in b"sS" else 4 if code in b"iI" else 8
        memcpy(&index, <const uint8_t*>array.buffers[1] + row * width, width)
        return find_text(schema.dictionary, array.dictionary, index, text)
    if code == b"v":
        view = <const StringView*>array.buffers[1] + row
        data = <const uint8_t*>&view.prefix
        if view.size > LONGEST_INLINE_VIEW:
            data = <const uint8_t*>array.buffers[2 + view.buffer] + view.offset
        text[0] = Text(data, view.size, UTF8)
        return True
    if code == b"u":
        start = (<const int32_t*>array.buffers[1])[row]
        end = (<const int32_t*>array.buffers[1])[row + 1]
    else:
        start = (<const int64_t*>array.buffers[1])[row]
        end = (<const int64_t*>array.buffers[1])[row + 1]
    text[0] = Text(<const uint8_t*>array.buffers[2] + start, end - start, UTF8)
    return True


cdef int check_stream(ArrowArrayStream* stream, int status) except -1:
    if not status:
        return 0
    cdef const char* message = stream.get_last_error(stream)
    cause = message.decode("utf-8", "replace") if message else f"error {status}"
    raise OSError(f"could not read the Arrow stream: {cause}")


cdef tuple read_stream(object capsule):
    """Return the capsule of a stream's schema, and a list of those of its arrays."""
    cdef ArrowArrayStream* stream = <ArrowArrayStream*>PyCapsule_GetPointer(
        capsule, "arrow_array_stream"
    )
    if not stream.release:
        raise ValueError("this Arrow stream has been used up; ask its source for it again")
    schema, arrays = empty_schema(), []
    check_stream(stream, stream.get_schema(stream, schema_in(schema)))
    check_type(schema_in(schema))
    while True:
        array = empty_array()
        check_stream(stream, stream.get_next(stream, array_in(array)))
        if not array_in(array).release:
            return schema, arrays
        arrays.append(array)


@cython.final
cdef class ArrowTexts(Texts):
    """The strings of an Arrow array or stream that are not null. `nulls` has a flag a row."""

    cdef readonly bytearray nulls

    def __init__(self, source):
        cdef const ArrowSchema* schema
        cdef const ArrowArray* array
        cdef size_t rows = 0
        cdef int64_t row
        if self.owner is not None:
            raise TypeError("these texts are already set")
        if hasattr(source, "__arrow_c_array__"):
            schema_capsule, *arrays = source.__arrow_c_array__()
            check_type(schema_in(schema_capsule))
        else:
            schema_capsule, arrays = read_stream(source.__arrow_c_stream__())
        self.owner, schema = arrays, schema_in(schema_capsule)
        for capsule in arrays:
            rows += array_in(capsule).length
        self.nulls = bytearray(rows)
        self.items = <Text*>reallocate(NULL, rows, sizeof(Text))
        cdef char* is_null = self.nulls
        for capsule in arrays:
            array = array_in(capsule)
            for row in range(array.length):
                if find_text(schema, array, row, self.items + self.count):
                    self.units += self.items[self.count].length
                    self.count += 1
                else:
                    is_null[row] = True
            is_null += array.length

    def __iter__(self):
        """Yield a copy of each row, as a str or None."""
        cdef const Text* text = self.items
        for is_null in self.nulls:
            if is_null:
                yield None
            else:
                yield (<const char*>text.data)[:text.length].decode("utf-8", "replace")
                text += 1


# Lending. A consumer may move a child away and release it alone, from any thread.

cdef struct SchemaChild:
    ArrowSchema* address
    ArrowSchema schema


cdef struct Loan:
    PyObject* owner
    const void* buffers[2]
    ArrowArray* child_address
    ArrowArray child


cdef void release_schema(ArrowSchema* schema) noexcept nogil:
    free(schema.private_data)  # the child itself owns nothing
    schema.release = NULL


cdef void release_array(ArrowArray* array) noexcept nogil:
    cdef Loan* loan = <Loan*>array.private_data
    if loan.child.release:
        loan.child.release(&loan.child)
    if Py_IsInitialized():
        with gil:
            Py_XDECREF(loan.owner)
    free(loan)
    array.release = NULL


cdef Loan* lend(ArrowArray* array, size_t length, const void* values, object owner) except NULL:
    cdef Loan* loan = <Loan*>allocate(1, sizeof(Loan))
    Py_INCREF(owner)
    loan.owner, loan.buffers[1] = <PyObject*>owner, values
    array.length, array.n_buffers, array.buffers = length, 2, &loan.buffers[0]
    array.release, array.private_data = release_array, loan
    return loan


def export_rows(Rows rows not None, bytes starts not None, bytes validity):
    """Return the capsules of a large_list<uint32> array that shares the items of `rows`.

    `starts` are its int64 offsets, and `validity` its bitmap, or None if no row is null.
    """
    cdef Py_ssize_t count = len(starts) // sizeof(int64_t) - 1
    if count < 0 or (validity is not None and 8 * len(validity) < count):
        raise ValueError("the starts and the validity bitmap do not fit each other")
    schema_capsule, array_capsule = empty_schema(), empty_array()

    cdef ArrowSchema* schema = schema_in(schema_capsule)
    cdef SchemaChild* child = <SchemaChild*>allocate(1, sizeof(SchemaChild))
    child.schema = ArrowSchema("I", "item", NULL, NULLABLE, 0, NULL, NULL, release_schema, NULL)
    child.address = &child.schema
    schema[0] = ArrowSchema(
        "+L", "", NULL, NULLABLE, 1, &child.address, NULL, release_schema, child
    )

    cdef ArrowArray* array = array_in(array_capsule)
    cdef Loan* loan = lend(array, count, <const char*>starts, (starts, validity))
    lend(&loan.child, rows.starts[rows.count], rows.items, rows)
    loan.child_address = &loan.child
    array.n_children, array.children = 1, &loan.child_address
    if validity is not None:
        loan.buffers[0], array.null_count = <const char*>validity, count - rows.count
    return schema_capsule, array_capsule

"""Reading a str in place."""

cdef extern from "Python.h":
    enum: PyUnicode_4BYTE_KIND
    int PyUnicode_KIND(object text)
    void* PyUnicode_DATA(object text)
    Py_UCS4 PyUnicode_READ(int kind, const void* data, Py_ssize_t index)
    str PyUnicode_Substring(object text, Py_ssize_t start, Py_ssize_t end)
    str PyUnicode_FromKindAndData(int kind, const void* data, Py_ssize_t size)
    bint Py_UNICODE_ISALPHA(Py_UCS4 character)
    bint Py_UNICODE_ISSPACE(Py_UCS4 character)
    Py_UCS4 Py_UNICODE_TOLOWER(Py_UCS4 character)
    Py_UCS4 Py_UNICODE_TOUPPER(Py_UCS4 character)


cdef struct Characters:
    const void* data
    int kind


cdef inline Characters characters_of(str text) noexcept:
    return Characters(PyUnicode_DATA(text), PyUnicode_KIND(text))


cdef inline Py_UCS4 at(Characters characters, Py_ssize_t index) noexcept:
    return PyUnicode_READ(characters.kind, characters.data, index)


cdef inline bint is_space(Characters characters, Py_ssize_t index) noexcept:
    return Py_UNICODE_ISSPACE(at(characters, index))


cdef inline Py_ssize_t skip_spaces(
    Characters characters, Py_ssize_t index, Py_ssize_t end
) noexcept:
    while index < end and is_space(characters, index):
        index += 1
    return index


cdef inline Py_ssize_t next_space(
    Characters characters, Py_ssize_t index, Py_ssize_t end
) noexcept:
    while index < end and not is_space(characters, index):
        index += 1
    return index


cdef inline str checked_text(object text):
    """`text` as an exact str: a subclass, such as NumPy's, is copied."""
    if type(text) is str:
        return <str>text
    if isinstance(text, str):
        return str.__str__(text)
    raise TypeError(f"text must be a str, not {type(text).__name__}")

"""An extension that cuts texts down to a number of tokens, without the GIL."""

from cpython.object cimport PyObject
from ctok_api cimport CTOK_OK, CTOK_SPECIAL_TEXT, ctok_api, ctok_handle, ctok_import
from libc.stdint cimport uint32_t


cdef const ctok_api* ctok = ctok_import()


cdef int clip_text(
    ctok_handle* handle, const char** text, size_t* size, size_t limit
) noexcept nogil:
    cdef const uint32_t* ids = NULL
    cdef size_t count = 0
    cdef int status = ctok.encode(handle, text[0], size[0], False, CTOK_SPECIAL_TEXT, &ids, &count)
    if status != CTOK_OK or count <= limit:
        return status
    return ctok.decode(handle, ids, limit, False, text, size)


def clip(tokenizer, texts, size_t limit):
    """Return each UTF-8 text, or the decoding of its first `limit` tokens if it has more."""
    cdef ctok_handle* handle = NULL
    cdef const char* text
    cdef size_t size
    cdef bytes whole
    cdef int status
    if ctok.open(<PyObject*>tokenizer, &handle) != CTOK_OK:
        raise TypeError("expected a ctok.Tokenizer")
    try:
        clipped = []
        for whole in texts:
            text, size = whole, len(whole)
            with nogil:
                status = clip_text(handle, &text, &size, limit)
            if status != CTOK_OK:
                raise ValueError(ctok.error(handle).decode())
            clipped.append(text[:size])
        return clipped
    finally:
        ctok.close(handle)

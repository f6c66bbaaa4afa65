"""ctok's interface for Cython extensions. ctok_api.h describes each name."""

from cpython.object cimport PyObject
from libc.stdint cimport uint32_t


cdef extern from "ctok_api.h":
    const int CTOK_API_VERSION
    const char* CTOK_CAPSULE_NAME

    enum:
        CTOK_OK
        CTOK_BAD_INPUT
        CTOK_SPECIAL_TOKEN
        CTOK_NO_MEMORY
        CTOK_FAILED

    enum:
        CTOK_SPECIAL_DEFAULT
        CTOK_SPECIAL_MATCH
        CTOK_SPECIAL_TEXT
        CTOK_SPECIAL_ERROR

    ctypedef struct ctok_handle

    ctypedef struct ctok_api:
        int version
        int (*open)(PyObject* tokenizer, ctok_handle** handle) noexcept nogil
        void (*close)(ctok_handle* handle) noexcept nogil
        int (*encode)(
            ctok_handle* handle,
            const char* text,
            size_t size,
            int add_special_tokens,
            int special,
            const uint32_t** ids,
            size_t* count,
        ) noexcept nogil
        int (*decode)(
            ctok_handle* handle,
            const uint32_t* ids,
            size_t count,
            int skip_special_tokens,
            const char** text,
            size_t* size,
        ) noexcept nogil
        const char* (*error)(ctok_handle* handle) noexcept nogil

    const ctok_api* ctok_import() except NULL

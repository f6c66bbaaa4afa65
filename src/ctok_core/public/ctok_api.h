/* ctok's interface for C, C++ and Cython extensions. See docs/embedding.md.
 *
 * Nothing is linked: ctok_import() fetches a table of functions from the installed package.
 * A later version only appends to that table, so an extension need not be rebuilt for it.
 * The functions in the table may be called on any thread, with or without the GIL.
 */
#ifndef CTOK_API_H
#define CTOK_API_H

#include <Python.h>
#include <stddef.h>
#include <stdint.h>

#define CTOK_API_VERSION 1
#define CTOK_CAPSULE_NAME "ctok._c_api"

/* What a call returns. */
enum {
    CTOK_OK = 0,
    CTOK_BAD_INPUT = 1,     /* such as invalid UTF-8, or an id outside the vocabulary */
    CTOK_SPECIAL_TOKEN = 2, /* one was found under CTOK_SPECIAL_ERROR */
    CTOK_NO_MEMORY = 3,
    CTOK_FAILED = 4         /* anything else */
};

/* What the spelling of a special token in the text becomes, as in Python's `special=`. */
enum { CTOK_SPECIAL_DEFAULT = 0, CTOK_SPECIAL_MATCH, CTOK_SPECIAL_TEXT, CTOK_SPECIAL_ERROR };

/* A tokenizer and the memory to run it in, for one thread at a time. */
typedef struct ctok_handle ctok_handle;

typedef struct {
    int version; /* of the installed package */

    /* Makes a handle, which keeps the ctok.Tokenizer alive. On failure *handle is NULL. */
    int (*open)(PyObject *tokenizer, ctok_handle **handle);
    /* Frees a handle and its results. NULL is allowed. */
    void (*close)(ctok_handle *handle);

    /* Encodes UTF-8. The ids belong to the handle, and last until its next encode. */
    int (*encode)(ctok_handle *handle, const char *text, size_t size, int add_special_tokens,
                  int special, const uint32_t **ids, size_t *count);
    /* Decodes to valid UTF-8, followed by a NUL. It lasts until the handle's next decode. */
    int (*decode)(ctok_handle *handle, const uint32_t *ids, size_t count, int skip_special_tokens,
                  const char **text, size_t *size);

    /* Says in UTF-8 why the handle's latest failure happened. It lasts until the next one. */
    const char *(*error)(ctok_handle *handle);
} ctok_api;

/* Call this with the GIL. Returns the table, or NULL with a Python exception set. */
static inline const ctok_api *ctok_import(void) {
    const ctok_api *api = (const ctok_api *)PyCapsule_Import(CTOK_CAPSULE_NAME, 0);
    if (api && api->version < CTOK_API_VERSION) {
        PyErr_Format(PyExc_ImportError, "ctok offers C interface %d, but %d is needed; upgrade it",
                     api->version, CTOK_API_VERSION);
        return NULL;
    }
    return api;
}

#endif

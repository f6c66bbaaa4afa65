cimport cython
from libc.stdint cimport int64_t, uint8_t, uint32_t, uint64_t

from ctok_core.engine.cache cimport Cache
from ctok_core.engine.cutter cimport Cutter
from ctok_core.engine.pipeline cimport Pipeline
from ctok_core.engine.values cimport Value
from ctok_core.engine.window cimport Window
from ctok_core.engine.workspace cimport Output, Workspace
from ctok_core.pieces cimport Special
from ctok_core.text cimport Text
from ctok_core.vocabulary cimport Vocabulary


cdef struct Ids:
    const uint32_t* items
    size_t count


cdef struct Request:
    Special special
    bint aligned  # write a Record for each token, not just its id
    bint only_count
    size_t limit  # of tokens in a row, apart from those around it; 0 for none
    Ids before, after  # put around each row's ids
    bint continues  # the one text is the part of a longer one that follows a cut


cdef struct Row:
    # What a row carries from window to window.
    size_t first  # where its tokens start in the output
    uint32_t characters, words
    double score


@cython.final
cdef class Driver:
    cdef readonly Pipeline pipeline
    cdef readonly Cutter cutter
    cdef Cache cache
    cdef Vocabulary common_words
    cdef uint64_t words_to_learn

    cdef int learn_common_words(self, Workspace space, Special special) except -1 nogil
    cdef int encode(
        self,
        Workspace space,
        const Request* request,
        const Text* texts,
        size_t count,
        int64_t* ends,
    ) except -1 nogil
    cdef Value* find_values(
        self, Workspace space, const Window* window, uint8_t tag, bint continues
    ) except NULL nogil
    cdef int write_scored(
        self,
        Workspace space,
        const Window* window,
        const Value* values,
        size_t first,
        size_t end,
        uint8_t tag,
        Row* row,
    ) except -1 nogil

from libc.stdint cimport uint8_t, uint32_t

from ctok_core.engine.cutter cimport Cutter
from ctok_core.memory cimport Arena
from ctok_core.text cimport Text


cdef enum:
    WINDOW_UNITS = 8192  # enough misses to work on in step, and still arrays that stay near the CPU
    WINDOW_ROWS = 128


cdef struct Reader:
    # A position in a list of texts, each of which is a row.
    const Text* texts
    size_t count
    size_t row
    size_t at  # in the row's units
    size_t row_units  # about how much of one row a window should take at most


cdef struct Window:
    # Some text as padded UTF-8, cut into chunks. Chunk i lies between cuts[i] and cuts[i + 1].
    const uint8_t* text
    uint32_t* cuts
    size_t chunk_count
    size_t row_count
    uint32_t[WINDOW_ROWS + 1] row_chunks  # where each row's chunks begin, and then their end
    bint continues  # its first row began in an earlier window
    bint unfinished  # its last row goes on in the next
    bint is_ascii


cdef int read_window(Reader* reader, Window* window, Cutter cutter, Arena* arena) except -1 nogil

from libc.stdint cimport uint32_t

from ctok_core.training.words cimport Word, WordCounts
from ctok_core.utf8 cimport read_char


cdef enum:
    # A form is a character's code, times four, plus these.
    FOLLOWS = 1  # it is not the first of its word
    ENDS = 2  # it is the last
    FORMS = 4 * 0x110000


cdef int check_total(WordCounts words) except -1


cdef inline uint32_t next_form(const Word* word, uint32_t* at, bint as_bytes) noexcept nogil:
    cdef uint32_t code = word.text[at[0]], start = at[0]
    at[0] += 1 if as_bytes else read_char(word.text + start, &code)
    return 4 * code + FOLLOWS * (start > 0) + ENDS * (at[0] == word.size)

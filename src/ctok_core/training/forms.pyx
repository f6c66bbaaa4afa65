"""Counts the characters, or bytes, of words by where in a word they stand."""

from libc.stdint cimport UINT64_MAX, uint64_t
from libc.stdlib cimport free

from ctok_core.memory cimport allocate


cdef int check_total(WordCounts words) except -1:
    cdef double total = 0
    cdef Word word
    for word in words.words[:words.count]:
        total += <double>word.count * word.size
    if total > 0.999 * UINT64_MAX:
        raise OverflowError("the words times their counts pass 2**64 bytes; scale the counts down")
    return 0


def count_forms(WordCounts words not None, bint as_bytes):
    """Count each (code, whether it follows another in its word, whether it ends the word)."""
    cdef uint32_t at, form, highest = 0
    cdef Word word
    check_total(words)
    cdef uint64_t* counts = <uint64_t*>allocate(FORMS, sizeof(uint64_t))
    try:
        with nogil:
            for word in words.words[:words.count]:
                at = 0
                while at < word.size:
                    form = next_form(&word, &at, as_bytes)
                    counts[form] += word.count
                    highest = max(highest, form)
        return {
            (form // 4, form & FOLLOWS != 0, form & ENDS != 0): counts[form]
            for form in range(highest + 1)
            if counts[form]
        }
    finally:
        free(counts)

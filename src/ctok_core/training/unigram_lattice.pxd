cimport cython
from libc.stdint cimport uint32_t


cdef enum:
    NO_PIECE = 0
    # A longer word is cut into stretches, which bounds a thread's memory and shares out the work.
    LONGEST_STRETCH = 2048
    LONGEST_PIECE = 256


cdef struct Stretch:
    # Characters that pieces may join. NO_PIECE follows them in Lattice.longest.
    uint32_t start
    uint32_t length
    double count


cdef struct Link:
    uint32_t length  # of the piece, in characters
    uint32_t shorter  # the longest piece that is a prefix of it; NO_PIECE for a character


@cython.final
cdef class Lattice:
    cdef str alphabet  # pieces 1 to len(alphabet)
    cdef double character_total  # with words counted as often as they occur
    cdef uint32_t* longest  # the longest piece that starts at each position
    cdef size_t size  # of longest
    cdef Stretch* stretches
    cdef size_t stretch_count, stretch_capacity
    cdef Link* links  # for each piece; a prefix has a lower number than what it starts
    cdef uint32_t* examples  # for each piece, a position where it starts
    cdef size_t link_count
    cdef uint32_t longest_length  # of any piece

    cdef int end_stretch(self, size_t start, double count) except -1 nogil
    cdef int resize(self, size_t link_count) except -1

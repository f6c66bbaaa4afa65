cimport cython
from libc.stdint cimport uint8_t, uint32_t

from ctok_core.char_table cimport CharTable
from ctok_core.memory cimport Arena
from ctok_core.primitives cimport PairTable
from ctok_core.stages.starts cimport Starts
from ctok_core.text cimport Text
from ctok_core.trie cimport Trie


@cython.final
cdef class Cutter:
    cdef CharTable classes
    cdef uint8_t[128] ascii_classes
    cdef PairTable pairs
    cdef Cutter without_tokens
    cdef Trie tokens
    cdef Starts token_starts

    cdef bint may_hold_token(self, const uint8_t* text, size_t size) noexcept nogil
    cdef uint8_t* mark_cuts(
        self, const uint8_t* text, const uint32_t* ends, size_t rows, bint is_ascii, Arena* arena
    ) except NULL nogil
    cdef void classify_non_ascii(
        self, const uint8_t* text, const uint32_t* leads, size_t count, uint8_t* classes
    ) noexcept nogil
    cdef size_t cut_from(self, const Text* text, size_t at) noexcept nogil


cdef size_t list_bits(const uint8_t* bits, size_t count, uint32_t* positions) noexcept nogil

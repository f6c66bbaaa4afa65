cimport cython
from libc.stdint cimport uint32_t

from ctok_core.models.model cimport Model, Word
from ctok_core.pieces cimport Context
from ctok_core.trie cimport Trie


@cython.final
cdef class WordPiece(Model):
    cdef Trie first_pieces, later_pieces
    cdef size_t max_chars

    cdef inline void expect_word(self, const Word* word) noexcept nogil
    cdef uint32_t match_pieces(self, Word* word, Context* context) noexcept nogil

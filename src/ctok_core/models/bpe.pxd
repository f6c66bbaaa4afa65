cimport cython
from libc.stdint cimport int32_t, uint8_t, uint32_t, uint64_t

from ctok_core.models.head_start cimport HeadStart
from ctok_core.models.junctions cimport Junctions
from ctok_core.models.model cimport Model, Token, Word
from ctok_core.models.pairs cimport PairRanks
from ctok_core.pieces cimport Context
from ctok_core.trie cimport Trie


cdef struct Step:
    # One merge that was made.
    uint32_t rank
    uint32_t left  # an id
    uint32_t right
    Token result
    uint32_t position  # of the left one's first symbol among the word's


cdef struct Extras:
    # What sampling and inspection ask of the merger.
    double dropout  # the chance that a candidate is skipped
    uint64_t* random
    Step* log  # NULL, or room for a step per symbol; it advances as it is written


@cython.final
cdef class BPE(Model):
    cdef PairRanks ranks
    cdef Junctions junctions
    cdef HeadStart head_start
    cdef bint reads_bytes, drops_bytes, keeps_whole_words, fuse_unk, as_sentencepiece
    cdef int32_t* first_symbols  # by byte, or by code point below 0x10000
    cdef uint32_t* byte_pair_ranks
    cdef bytes prefix, suffix, unused_flags
    cdef const uint8_t* unused
    cdef uint32_t real_ids
    cdef Trie whole_symbols

    cdef bint loses_bytes(self, const uint8_t* text, uint32_t size) noexcept nogil
    cdef int start_from_bytes(self, Word* word, Context* context) except -1 nogil
    cdef int start_from_characters(self, Word* word, Context* context) except -1 nogil
    cdef int start(self, Word* word, Context* context) except -1 nogil
    cdef int finish(self, Word* word, Context* context) except -1 nogil
    cdef int32_t symbol_of(
        self, const uint8_t* text, uint32_t size, const Context* context
    ) noexcept nogil
    cdef int merge_with_queue(
        self, Word* word, uint32_t fewest, Context* context, Extras* extras=*
    ) except -1 nogil
    cdef Token* split_unused(
        self, const Word* word, Token token, Token* out, Context* context
    ) except NULL nogil

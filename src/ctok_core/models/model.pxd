from libc.stdint cimport int32_t, uint8_t, uint32_t

from ctok_core.pieces cimport Context, Piece
from ctok_core.vocabulary cimport MAX_IDS, Vocabulary


cdef enum:
    UNKNOWN = MAX_IDS  # stands for an id until settle_unknowns() has run

    # A word's delicacy, unless it is 0:
    DELICATE_LATER = 1  # only after much text
    DELICATE = 2


cdef struct Token:
    uint32_t id
    uint32_t start  # in the word's bytes
    uint32_t end


cdef struct Word:
    const uint8_t* text  # padded, and not empty
    uint32_t size
    # The result:
    uint32_t count
    Token* tokens  # in the context's arena
    int delicacy  # whether the text before it could change it; see Unigram


cdef class Model:
    cdef readonly Vocabulary vocabulary
    cdef int32_t unk_id  # or NO_TOKEN
    cdef str unk_token
    cdef int32_t[256] byte_ids  # of byte fallback, or NO_TOKEN
    cdef bytes special_flags
    cdef const uint8_t* special_ids  # a flag for each id; NULL if the model has no special token
    cdef bint has_shortcuts  # whether whole_word() or fragment() does anything
    cdef bint has_delicate_fragments  # a word with a delicate one must be encoded whole

    cdef int encode(self, Word* words, size_t count, Context* context) except -1 nogil
    cdef void expect(self, const Piece* pieces, size_t count) noexcept nogil
    cdef int32_t whole_word(
        self, const uint8_t* text, uint32_t size, Context* context
    ) noexcept nogil
    cdef size_t fragment(self, const uint8_t* text, uint32_t size, uint32_t* ends) noexcept nogil

    cdef const uint8_t* forbidden_ids(self, const Context* context) noexcept nogil
    cdef int32_t find(self, const uint8_t* text, size_t size, const Context* context) noexcept nogil
    cdef int32_t unknown_id(self, const uint8_t* text, size_t size) except -1 nogil
    cdef bint has_bytes(self, const uint8_t* text, size_t size) noexcept nogil
    cdef int settle_unknowns(self, Word* word, bint as_one_word, Context* context) except -1 nogil

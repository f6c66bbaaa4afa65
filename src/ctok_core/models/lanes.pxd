from libc.stdint cimport uint32_t

from ctok_core.models.model cimport Word
from ctok_core.models.pairs cimport RankTable
from ctok_core.vocabulary cimport Vocabulary


cdef enum:
    LANES = 32  # words at once
    LANE_SYMBOLS = 31  # in a word


cdef void merge_short_words(
    Word** words,
    size_t count,
    const RankTable* ranks,
    const uint32_t* byte_pair_ranks,
    Vocabulary vocabulary,
) noexcept nogil

"""Spares byte-level BPE most merges inside characters, which in many scripts are most merges.

A character can start out as one symbol if its bytes merge into a token, if no merge takes some of
them across either of its edges, and if that token merges on only at later ranks than made it.
"""

cimport cython
from libc.stdint cimport uint8_t
from libc.stdlib cimport free

from ctok_core.memory cimport allocate
from ctok_core.models.junctions cimport joins_parts
from ctok_core.models.merges cimport Merge, Merges
from ctok_core.models.model cimport UNKNOWN, Token
from ctok_core.models.pairs cimport NO_RANK, PairRanks, RankTable, rank_of_pair
from ctok_core.text cimport valid_prefix
from ctok_core.utf8 cimport char_size, read_char
from ctok_core.vocabulary cimport Vocabulary


cdef uint32_t rank_of_parts(
    Vocabulary vocabulary, const RankTable* ranks, const uint8_t* text, size_t seam, size_t size
) noexcept:
    return rank_of_pair(
        ranks,
        min(<uint32_t>vocabulary.find(text, seam), <uint32_t>UNKNOWN),
        min(<uint32_t>vocabulary.find(text + seam, size - seam), <uint32_t>UNKNOWN),
    )


cdef uint32_t latest_rank(Vocabulary vocabulary, const RankTable* ranks, uint32_t token) noexcept:
    """Return the latest rank among the merges that make a one-character token, or NO_RANK."""
    cdef const uint8_t* text = vocabulary.text_of(token)
    cdef uint32_t size = vocabulary.size_of(token), early, late
    if not 2 <= size <= 3 or char_size(text[0]) != size or valid_prefix(text, size) != size:
        return NO_RANK
    if vocabulary.find(text, size) != token:  # a later id has its spelling
        return NO_RANK
    early = rank_of_parts(vocabulary, ranks, text, 1, 2)
    if size == 2:
        return early
    late = rank_of_parts(vocabulary, ranks, text + 1, 1, 2)
    return max(min(early, late), rank_of_parts(vocabulary, ranks, text, 1 + (early <= late), 3))


@cython.final
cdef class HeadStart:
    """The vocabulary holds raw bytes, and merges join their spellings."""

    def __cinit__(
        self,
        Vocabulary vocabulary not None,
        Merges merges not None,
        PairRanks ranks not None,
        Junctions junctions not None,
    ):
        cdef bytearray memory = bytearray(
            max(vocabulary.size, merges.vocabulary.size) * sizeof(uint32_t)
        )
        cdef uint32_t* made_at = <uint32_t*><char*>memory
        cdef uint32_t token, rank, code = 0
        cdef Merge merge
        self.junctions = junctions
        self.tokens = <uint32_t*>allocate(0x10000, sizeof(uint32_t))
        for token in range(merges.vocabulary.size):
            made_at[token] = NO_RANK
        for token in range(vocabulary.size):
            made_at[token] = latest_rank(vocabulary, &ranks.table, token)
        for merge in merges.items[:merges.count]:
            if min(made_at[merge.left], made_at[merge.right]) != NO_RANK:
                rank = rank_of_pair(&ranks.table, merge.left, merge.right)
                if rank <= made_at[merge.left]:
                    made_at[merge.left] = NO_RANK
                if rank <= made_at[merge.right]:
                    made_at[merge.right] = NO_RANK
        for token in range(vocabulary.size):
            if made_at[token] != NO_RANK:
                read_char(vocabulary.text_of(token), &code)
                self.tokens[code] = token + 1

    def __dealloc__(self):
        free(self.tokens)

    cdef void join_characters(self, Word* word) noexcept nogil:
        """Take a word with a token for each byte, and join those of the safe characters."""
        cdef const uint8_t* text = word.text
        cdef Token* tokens = word.tokens
        cdef uint32_t at = 0, count = 0, code = 0, end, i
        cdef bint open_before = False, open_after
        while at < word.size:
            end = at + read_char(text + at, &code)
            open_after = end < word.size and joins_parts(self.junctions.partial, text + end)
            if code < 0x10000 and self.tokens[code] and not (open_before or open_after):
                tokens[count] = Token(self.tokens[code] - 1, at, end)
                count += 1
            else:
                for i in range(at, end):
                    tokens[count] = tokens[i]
                    count += 1
            at, open_before = end, open_after
        word.count = count

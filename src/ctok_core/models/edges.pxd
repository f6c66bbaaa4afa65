from libc.stdint cimport uint8_t, uint32_t

from ctok_core.memory cimport Arena
from ctok_core.trie cimport Trie


cdef enum:
    GAP = 0x80  # a byte that may stand between words, since it starts no character


cdef struct Edge:
    # A piece that matches somewhere in a word, or an unknown character.
    uint32_t start
    uint32_t end
    uint32_t token


cdef struct Edges:
    # In the order of their starts, and there of their ends.
    Edge* items
    size_t count
    size_t capacity


cdef struct EdgeSearch:
    const uint8_t* text  # padded
    uint32_t size
    uint32_t at  # the edges that start before here have been listed
    const uint8_t* forbidden  # flags for the tokens that do not match, or NULL
    const double* scores  # by token, to be fetched ahead of their use
    Arena* arena
    Edges unsorted


cdef int add_more_edges(Trie pieces, EdgeSearch* search, Edges* edges) except -1 nogil

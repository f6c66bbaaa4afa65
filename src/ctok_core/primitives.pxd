"""What primitives.h offers, and unaligned loads. Every supported CPU is little-endian."""

from cpython.object cimport PyObject
from libc.stdint cimport uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy


cdef extern from "primitives.h" nogil:
    int lowest_bit "ctok_lowest_bit" (uint64_t nonzero)
    int highest_bit "ctok_highest_bit" (uint64_t nonzero)
    uint32_t least_of_32 "ctok_least_of_32" (const uint32_t* values)
    size_t small_int "ctok_small_int" (PyObject* item)

    void prefetch "ctok_prefetch" (const void* address)
    void pause "ctok_pause" ()
    void prefer_huge_pages "ctok_prefer_huge_pages" (void* start, size_t size)

    uint64_t atomic_load "ctok_load" (const uint64_t* place)
    void atomic_store "ctok_store" (uint64_t* place, uint64_t value)
    uint32_t atomic_load32 "ctok_load32" (const uint32_t* place)
    void atomic_store32 "ctok_store32" (uint32_t* place, uint32_t value)
    uint64_t atomic_add "ctok_add" (uint64_t* place, uint64_t amount)  # returns the old value
    bint atomic_swap_if "ctok_swap_if" (uint64_t* place, uint64_t expected, uint64_t value)

    ctypedef struct PairTable "ctok_pairs":
        uint8_t always[2][16]
        uint8_t if_followed[2][16]
        uint8_t if_preceded[2][16]

    ctypedef struct Kernels "ctok_kernels":
        const char* name
        void (*look_up)(const uint8_t*, const uint8_t*, size_t, uint8_t*) noexcept nogil
        void (*at_least)(uint8_t, const uint8_t*, size_t, uint8_t*) noexcept nogil
        void (*pair_bits)(const PairTable*, const uint8_t*, size_t, uint8_t*) noexcept nogil

    int list_kernels "ctok_list_kernels" (Kernels* room_for_three)


cdef inline uint32_t load32(const void* address) noexcept nogil:
    cdef uint32_t value = 0
    memcpy(&value, address, 4)
    return value


cdef inline uint64_t load64(const void* address) noexcept nogil:
    cdef uint64_t value = 0
    memcpy(&value, address, 8)
    return value

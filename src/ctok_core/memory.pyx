"""Allocation that raises MemoryError, with or without the GIL."""

from libc.stdint cimport SIZE_MAX, uintptr_t
from libc.stdlib cimport calloc, free, malloc, realloc
from libc.string cimport memcpy

from ctok_core.primitives cimport prefer_huge_pages


cdef extern from *:
    # In a checked build every take from an arena is a block, whose edges the sanitizer guards.
    const bint CTOK_CHECKED


cdef enum:
    BLOCK_HEADER = 16
    SMALLEST_BLOCK = 64 << 10
    LARGEST_KEPT_BLOCK = 4 << 20


cdef void* out_of_memory(double size) except NULL with gil:
    raise MemoryError(f"could not allocate {size / 2**20:,.0f} MiB")


cdef void* allocate(size_t count, size_t item_size) except NULL nogil:
    """Return zeroed memory, to be released with free()."""
    cdef void* memory = calloc(count or 1, item_size)
    return memory if memory else out_of_memory(<double>count * item_size)


cdef void* reallocate(void* memory, size_t count, size_t item_size) except NULL nogil:
    """Resize like realloc(). On failure the old memory stays valid."""
    cdef void* moved = NULL
    if count < SIZE_MAX // item_size:
        moved = realloc(memory, count * item_size or 1)
    if not moved:
        return out_of_memory(<double>count * item_size)
    if count * item_size >= 4 * HUGE_PAGE:  # the last huge page may be mostly waste
        prefer_huge_pages(moved, count * item_size)
    return moved


cdef void* allocate_table(size_t size) except NULL nogil:
    """Return zeroed memory for random access, to be released with free_table()."""
    cdef void* table = table_or_null(size)
    return table if table else out_of_memory(size)


cdef void* table_or_null(size_t size) noexcept nogil:
    """Huge pages spare a large table most of its page faults and TLB misses."""
    cdef size_t alignment = HUGE_PAGE if size >= HUGE_PAGE // 2 else CACHE_LINE
    size = (size + alignment - 1) & ~(alignment - 1)
    cdef void* memory = calloc(size + alignment + sizeof(void*), 1)
    if not memory:
        return NULL
    cdef uintptr_t table = (<uintptr_t>memory + sizeof(void*) + alignment - 1) & ~(alignment - 1)
    if alignment == HUGE_PAGE:
        prefer_huge_pages(<void*>table, size)
    (<void**>table - 1)[0] = memory
    return <void*>table


cdef void free_table(void* table) noexcept nogil:
    if table:
        free((<void**>table - 1)[0])


cdef int arena_add_block(Arena* arena, size_t size) except -1 nogil:
    cdef size_t usual = min(2 * arena.block_size, <size_t>LARGEST_KEPT_BLOCK)
    if not CTOK_CHECKED:
        size = max(size, usual, <size_t>SMALLEST_BLOCK)
    cdef void** block = <void**>malloc(BLOCK_HEADER + size)
    if not block:
        out_of_memory(size)
    if size > LARGEST_KEPT_BLOCK:
        prefer_huge_pages(block, size)
    block[0] = arena.block
    arena[0] = Arena(<uint8_t*>block + BLOCK_HEADER, size, block, size)
    return 0


cdef void* arena_grow(
    Arena* arena, const void* items, size_t used_size, size_t new_size
) except NULL nogil:
    """Return a larger copy of `items`."""
    cdef void* grown = arena_take(arena, new_size)
    if used_size:
        memcpy(grown, items, used_size)
    return grown


cdef void free_blocks(void** block) noexcept nogil:
    cdef void** older
    while block:
        older = <void**>block[0]
        free(block)
        block = older


cdef void arena_reset(Arena* arena) noexcept nogil:
    """Forget everything taken, but keep one block of ordinary size for the next use."""
    if CTOK_CHECKED or not arena.block or arena.block_size > LARGEST_KEPT_BLOCK:
        arena_free(arena)
        return
    free_blocks(<void**>arena.block[0])
    arena.block[0] = NULL
    arena.next = <uint8_t*>arena.block + BLOCK_HEADER
    arena.left = arena.block_size


cdef void arena_free(Arena* arena) noexcept nogil:
    free_blocks(arena.block)
    arena[0] = Arena(NULL, 0, NULL, 0)

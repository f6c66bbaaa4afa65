from libc.stdint cimport uint8_t


cdef enum:
    # Fast loops may read and scribble this many bytes past anything taken from an arena.
    PADDING = 64
    CACHE_LINE = 64
    HUGE_PAGE = 2 << 20


cdef struct Arena:
    # Scratch memory that is freed all at once. All zeros is an empty arena.
    uint8_t* next
    size_t left
    void** block  # the newest block, whose first word points to the one before
    size_t block_size


cdef void* allocate(size_t count, size_t item_size) except NULL nogil
cdef void* reallocate(void* memory, size_t count, size_t item_size) except NULL nogil
cdef void* allocate_table(size_t size) except NULL nogil
cdef void* table_or_null(size_t size) noexcept nogil
cdef void free_table(void* table) noexcept nogil

cdef int arena_add_block(Arena* arena, size_t size) except -1 nogil
cdef void* arena_grow(
    Arena* arena, const void* items, size_t used_size, size_t new_size
) except NULL nogil
cdef void arena_reset(Arena* arena) noexcept nogil
cdef void arena_free(Arena* arena) noexcept nogil


cdef inline void* arena_take(Arena* arena, size_t size) except NULL nogil:
    """Return `size` uninitialised bytes that stay in place until the arena is reset."""
    size = (size + PADDING + 15) & ~<size_t>15
    if size > arena.left:
        arena_add_block(arena, size)
    arena.next += size
    arena.left -= size
    return arena.next - size

"""The priority queue of BPE's candidate merges."""

from libc.stdint cimport uint32_t, uint64_t


cdef struct Queue:
    # A binary heap of ranks over positions.
    uint64_t* items
    size_t count


cdef inline void push(Queue* queue, uint64_t rank, uint32_t position) noexcept nogil:
    cdef uint64_t item = rank << 32 | position
    cdef size_t at = queue.count
    queue.count += 1
    while at and queue.items[(at - 1) // 2] > item:
        queue.items[at] = queue.items[(at - 1) // 2]
        at = (at - 1) // 2
    queue.items[at] = item


cdef inline uint64_t pop(Queue* queue) noexcept nogil:
    cdef uint64_t* items = queue.items
    cdef uint64_t least = items[0]
    cdef size_t at = 0, child = 1
    queue.count -= 1
    cdef uint64_t last = items[queue.count]
    while child < queue.count:
        child += items[child + 1] < items[child]  # the item past the end is `last` itself
        if items[child] >= last:
            break
        items[at] = items[child]
        at, child = child, 2 * child + 1
    items[at] = last
    return least

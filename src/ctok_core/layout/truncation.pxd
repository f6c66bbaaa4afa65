from ctok_core.layout.layout cimport Excerpt, Layout
from ctok_core.layout.options cimport Options


cdef bint depends_on_lengths(const Excerpt* whole, Options options, size_t room) noexcept
cdef int add_cut_rows(
    Layout layout, const Excerpt* whole, Options options, size_t room, bint first_is_longer
) except -1

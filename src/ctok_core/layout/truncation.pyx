"""Cuts a sample that is too long, and adds its overflow windows, in the order of tokenizers."""

from ctok_core.layout.layout cimport Run
from ctok_core.layout.options cimport LONGEST_FIRST, ONLY_FIRST


cdef bint depends_on_lengths(const Excerpt* whole, Options options, size_t room) noexcept:
    """Say whether the longer text gets an odd token, while each alone is too long."""
    cdef size_t shorter = min(whole.runs[0].count, whole.runs[1].count)
    return options.strategy == LONGEST_FIRST and room % 2 and shorter > room


cdef int share_room(
    const Excerpt* whole,
    size_t sequence_count,
    Options options,
    size_t room,
    bint first_is_longer,
    size_t* kept,
) except -1:
    """Note how many tokens each text keeps."""
    cdef size_t cut = options.strategy != ONLY_FIRST
    if options.strategy == LONGEST_FIRST:
        cut = not first_is_longer
        kept[1 - cut] = min(whole.runs[1 - cut].count, room // 2)
    elif cut >= sequence_count:
        raise ValueError(
            f"text {whole.sample} is too long, and truncation='only_second' has no second text to"
            " cut; pass truncation=True"
        )
    else:
        kept[1 - cut] = whole.runs[1 - cut].count
        if kept[1 - cut] >= room:
            raise ValueError(
                f"in sample {whole.sample}, max_length={options.max_length} leaves no room for the"
                f" {'second' if cut else 'first'} text; raise it, or pass"
                " truncation='longest_first'"
            )
    kept[cut] = room - kept[1 - cut]
    return 0


cdef size_t count_windows(const Excerpt* whole, size_t side, size_t kept, Options options) except 0:
    cdef size_t count = whole.runs[side].count
    if kept == count or not options.overflows:
        return 1
    if kept <= options.stride:
        raise ValueError(
            f"in sample {whole.sample}, a window has room for {kept} tokens, so with stride="
            f"{options.stride} it would never advance; lower stride or raise max_length"
        )
    return 2 + (count - kept - 1) // (kept - options.stride)


cdef inline Run window(Run whole, size_t kept, size_t index, Options options) noexcept:
    cdef size_t skipped = index * (kept - options.stride)
    cdef size_t count = min(kept, whole.count - skipped)
    cdef size_t start = whole.count - skipped - count if options.cuts_left else skipped
    return Run(whole.start + start, count)


cdef int add_cut_rows(
    Layout layout, const Excerpt* whole, Options options, size_t room, bint first_is_longer
) except -1:
    """Add the rows of a sample whose texts have more than `room` tokens."""
    cdef size_t[2] kept = [0, 0]
    cdef size_t first, second, turn
    cdef Excerpt* excerpt
    share_room(whole, layout.sequence_count, options, room, first_is_longer, kept)
    cdef size_t firsts = count_windows(whole, 0, kept[0], options)
    cdef size_t seconds = count_windows(whole, 1, kept[1], options)
    layout.reserve(firsts * seconds)
    # The first text's first window leads, and meets the second text's later ones only at the end.
    for turn in range(firsts + 1):
        first = turn % firsts
        for second in range(turn == firsts, seconds if turn else 1):
            excerpt = layout.excerpts + layout.count
            excerpt.sample = whole.sample
            excerpt.runs[0] = window(whole.runs[0], kept[0], first, options)
            excerpt.runs[1] = window(whole.runs[1], kept[1], second, options)
            layout.count += 1
    return 0

"""Reads texts a few kilobytes at a time, and cuts them into chunks.

Short texts share a window, so that the passes over it are long enough to be fast. A window grows
until it holds at least one whole chunk.
"""

from libc.string cimport memset

from ctok_core.engine.cutter cimport list_bits
from ctok_core.memory cimport arena_reset, arena_take
from ctok_core.pieces cimport MAX_PIECE_SIZE, Call
from ctok_core.text cimport (
    ASCII,
    boundary_from,
    is_surrogate_pair,
    most_bytes_per_unit,
    refuse_long_piece,
    view_str,
    write_utf8,
)
from ctok_core.utf8 cimport count_chars

WINDOW_LENGTH = WINDOW_UNITS


cdef size_t rewind(const Text* text, size_t end, const uint8_t* tail, size_t size) noexcept nogil:
    """Return the position in `text` of the UTF-8 `tail`, which ends at its position `end`."""
    if text.form >= ASCII:
        return end - size
    for _ in range(count_chars(tail, size)):
        end -= 2 if end >= 2 and is_surrogate_pair(text, end - 2) else 1
    return end


cdef inline size_t index_of(const uint32_t* cuts, size_t count, uint32_t position) noexcept nogil:
    cdef size_t first = 0, half
    while count > 1:
        half = count // 2
        first += half if cuts[first + half] <= position else 0
        count -= half
    return first


cdef bint fill(
    Reader* reader, Window* window, Cutter cutter, size_t units, size_t row_units, Arena* arena
) except -1 nogil:
    """Read at most `units`. Return False, without moving on, if they hold no whole chunk."""
    cdef const Text* texts = reader.texts + reader.row
    cdef size_t most_rows = min(reader.count - reader.row, <size_t>WINDOW_ROWS)
    cdef size_t room = 4 if most_rows > 1 else most_bytes_per_unit(texts)
    cdef uint8_t* text = <uint8_t*>arena_take(arena, (units + 4) * room)
    cdef uint32_t* row_ends = window.row_chunks + 1  # in bytes, until the text is cut
    cdef size_t size = 0, rows = 0, start = reader.at, end = 0, row, last
    window.continues, window.unfinished, window.is_ascii = start > 0, False, True
    while rows < most_rows and units and not window.unfinished:
        end = boundary_from(texts + rows, start + min(units, row_units))
        size += write_utf8(texts + rows, start, end, text + size)
        units -= min(units, end - start)
        window.is_ascii &= texts[rows].form == ASCII
        window.unfinished = end < texts[rows].length
        row_ends[rows] = size
        rows += 1
        start = 0
    if size > MAX_PIECE_SIZE:
        refuse_long_piece()
    memset(text + size, 0, 32)

    cdef uint8_t* bits = cutter.mark_cuts(text, row_ends, rows, window.is_ascii, arena)
    window.row_chunks[0] = 0
    bits[size // 8] = bits[size // 8] & (1 << size % 8) - 1 | 1 << size % 8
    window.text = text
    window.cuts = <uint32_t*>arena_take(arena, (size + 1) * sizeof(uint32_t))
    window.chunk_count = list_bits(bits, size // 8 + 1, window.cuts) - 1
    window.row_count = rows
    for row in range(rows - 1):
        row_ends[row] = index_of(window.cuts, window.chunk_count + 1, row_ends[row])

    if window.unfinished:
        window.chunk_count -= 1
        if rows == 1 and not window.chunk_count:
            return False
        last = window.cuts[window.chunk_count]
        reader.at = rewind(texts + rows - 1, end, text + last, size - last)
    else:
        reader.at = 0
    reader.row += rows - window.unfinished
    row_ends[rows - 1] = window.chunk_count
    if window.unfinished and not reader.at:  # nothing was taken from that row
        window.row_count -= 1
        window.unfinished = False
    return True


cdef int read_window(Reader* reader, Window* window, Cutter cutter, Arena* arena) except -1 nogil:
    """Fill the next window, in an arena that this resets. The reader must have a row left."""
    cdef size_t units = WINDOW_UNITS, row_units = reader.row_units
    cdef Reader one_row
    arena_reset(arena)
    if fill(reader, window, cutter, units, row_units, arena):
        return 0
    one_row = reader[0]
    one_row.count = reader.row + 1
    units = min(units, row_units)
    while True:
        units = min(2 * units, <size_t>MAX_PIECE_SIZE + 1)
        arena_reset(arena)
        if fill(&one_row, window, cutter, units, units, arena):
            reader.row, reader.at = one_row.row, one_row.at
            return 0


def chunks_of(str text not None, Cutter cutter not None):
    """Return the chunks that a text is cut into."""
    cdef Call call = Call()
    cdef Text view = view_str(text)
    cdef Reader reader = Reader(&view, 1, 0, 0, WINDOW_UNITS)
    cdef Window window
    cdef size_t i
    chunks = []
    while not reader.row:
        read_window(&reader, &window, cutter, &call.context.arena)
        for i in range(window.chunk_count):
            chunks.append(window.text[window.cuts[i]:window.cuts[i + 1]].decode())
    return chunks

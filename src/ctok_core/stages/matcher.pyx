"""Finds the matches of a pattern in a piece, from left to right."""

cimport cython
from libc.stdint cimport uint16_t
from libc.stdlib cimport free
from libc.string cimport memcpy, memset

from ctok_core.char_table cimport CharTable
from ctok_core.memory cimport allocate, arena_take
from ctok_core.pieces cimport account
from ctok_core.stages.starts cimport Starts, add_start, may_start, next_start
from ctok_core.utf8 cimport is_continuation, read_char, write_char


cdef enum:
    # An entry of the table is the offset of the next state's row, times two, plus ACCEPTS.
    ACCEPTS = 1
    WASTE_ALLOWED_PER_BYTE = 4


cdef class Matcher:
    cdef int find_more(self, Search* search) except -1 nogil:
        """Replace the search's batch of matches with the next, which may be empty."""
        raise NotImplementedError


@cython.final
cdef class AutomatonMatcher(Matcher):
    """Runs a DFA from each position in turn, in time linear in the text.

    `moves` (uint16) and `accepts` (bool) have a row of `width` columns for each state. State 0
    is dead and 1 the start; the last column is for the end of the text.
    """

    cdef CharTable classes
    cdef uint32_t* table
    cdef uint32_t width
    cdef uint32_t checkpoint_shift  # checkpoints are 2 ** this many bytes apart
    cdef Starts starts

    def __cinit__(
        self, CharTable classes not None, bytes moves not None, bytes accepts not None, size_t width
    ):
        cdef size_t i, size = len(accepts), states = size // width if width else 0
        if states < 2 or size != states * width or <size_t>len(moves) != 2 * size or size >> 30:
            raise ValueError("an automaton needs two or more whole rows of moves and accepts")
        cdef const uint16_t* values = <const uint16_t*><const char*>classes.values
        for i in range(len(classes.values) // 2):
            if values[i] + 1 >= width:
                raise ValueError("the automaton has no column for a character class")
        cdef const uint16_t* targets = <const uint16_t*><const char*>moves
        cdef const char* accepted = accepts
        self.table = <uint32_t*>allocate(size, sizeof(uint32_t))
        for i in range(size):
            if targets[i] >= states or (i // width == 1 and accepted[i]):
                raise ValueError("the automaton leaves its states, or matches empty text")
            self.table[i] = 2 * width * targets[i] + (ACCEPTS if accepted[i] else 0)
        self.classes, self.width = classes, width
        self.find_first_bytes()
        self.checkpoint_shift = 4
        while states > <size_t>8 << self.checkpoint_shift:  # their bits take no more than the text
            self.checkpoint_shift += 1

    def __dealloc__(self):
        free(self.table)

    cdef void find_first_bytes(self) except *:
        cdef const uint32_t* first_row = self.table + self.width
        cdef uint8_t[4] spelled
        cdef uint8_t lead
        cdef uint32_t code
        for code in range(0x10000):
            if first_row[self.classes.basic[code]] >> 1:
                add_start(&self.starts, spelled, write_char(spelled, code))
        cdef const uint32_t* starts = <const uint32_t*><const char*>self.classes.starts
        for code in range(len(self.classes.starts) // 4 + 1):
            if first_row[self.classes.get(max(starts[code - 1] if code else 0, 0x10000))] >> 1:
                for lead in range(0xF0, 0xF5):
                    add_start(&self.starts, &lead, 1)
                break

    cdef inline uint32_t run(
        self, const uint8_t* text, uint32_t* position, uint32_t limit, uint32_t state, uint32_t* end
    ) noexcept nogil:
        """Read up to `limit` and return the state, or return 0 on dying. Accepting sets `end`."""
        cdef const uint8_t* at = text + position[0]
        cdef const uint8_t* last = text + limit
        cdef const uint8_t* accepted = text + end[0]
        cdef const uint16_t* basic = self.classes.basic
        cdef const uint32_t* table = self.table
        cdef const uint32_t* row = table + state
        cdef uint32_t entry, code = 0
        cdef size_t size
        while at < last:
            size = read_char(at, &code)
            entry = row[basic[code] if size < 4 else self.classes.search(code)]
            accepted = at if entry & ACCEPTS else accepted
            if entry >> 1 != state:  # a branch, so that no load waits while the row stays the same
                state = entry >> 1
                if not state:
                    break
                row = table + state
            at += size
        position[0], end[0] = at - text, accepted - text
        return state

    cdef uint32_t run_with_checkpoints(
        self, Search* search, uint32_t* position, uint32_t* end
    ) noexcept nogil:
        """Run to the end of the piece, unless an earlier attempt passed in the same state.

        That attempt matched nothing from there on, or this one would have started after it.
        """
        cdef uint32_t state = self.width, limit, number, shift = self.checkpoint_shift
        cdef uint8_t* flags
        while True:
            limit = ((position[0] >> shift) + 1) << shift
            state = self.run(search.piece.text, position, min(limit, search.piece.size), state, end)
            if not state or position[0] == search.piece.size:
                return state
            number = state // self.width
            flags = search.visited + limit - (1 << shift) + number // 8
            if flags[0] >> number % 8 & 1:
                return 0
            flags[0] |= 1 << number % 8

    cdef int note_waste(self, Search* search, size_t wasted) except -1 nogil:
        cdef size_t size = search.piece.size
        search.wasted += wasted
        if not search.visited and search.wasted > WASTE_ALLOWED_PER_BYTE * size:
            search.visited = <uint8_t*>arena_take(&search.context.arena, size)
            memset(search.visited, 0, size)
        return account(search.context, wasted)

    cdef int find_more(self, Search* search) except -1 nogil:
        cdef const uint8_t* text = search.piece.text
        cdef uint32_t size = search.piece.size, start = search.position, at, end, state
        cdef size_t count = 0
        while start < size and count < MATCHES_AT_ONCE:
            if not may_start(&self.starts, text + start):
                start = next_start(&self.starts, text, start + 1, size)
                if start == size:
                    break
            at = end = start
            if search.visited:
                state = self.run_with_checkpoints(search, &at, &end)
            else:
                state = self.run(text, &at, size, self.width, &end)
            if state and self.table[state + self.width - 1] & ACCEPTS:
                end = size
            if at - end > 8:
                self.note_waste(search, at - end)
            if end == start:
                start += 1
            else:
                search.buffer[count] = Match(start, end)
                count += 1
                start = end
        search.matches, search.count, search.position = search.buffer, count, start
        return 0


@cython.final
cdef class CallbackMatcher(Matcher):
    """Asks a function for all matches in a str, as uint32 pairs of UTF-8 offsets."""

    cdef object find

    def __cinit__(self, find):
        self.find = find

    cdef int find_more(self, Search* search) except -1 nogil:
        with gil:
            return self.find_all(search)

    cdef int find_all(self, Search* search) except -1:
        cdef const Piece* piece = search.piece
        cdef bytes found = self.find(piece.text[:piece.size].decode())
        cdef size_t i, count = len(found) // sizeof(Match)
        cdef uint32_t* edges = <uint32_t*>arena_take(&search.context.arena, len(found))
        memcpy(edges, <const char*>found, len(found))
        for i in range(2 * count):
            if not (edges[i - 1] if i else 0) <= edges[i] <= piece.size or (
                edges[i] < piece.size and is_continuation(piece.text[edges[i]])
            ):
                raise ValueError("matches must be in order, and between characters of the text")
        search.matches, search.count, search.position = <Match*>edges, count, piece.size
        return 0

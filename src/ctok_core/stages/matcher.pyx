"""Finds the matches of a pattern in a piece, from left to right."""

cimport cython
from libc.stdint cimport uint16_t
from libc.stdlib cimport free
from libc.string cimport memcpy, memset

from ctok_core.char_table cimport CharTable
from ctok_core.memory cimport allocate, arena_take
from ctok_core.pieces cimport account
from ctok_core.stages.starts cimport Starts, add_start, may_start, next_start
from ctok_core.utf8 cimport is_continuation, previous_char, read_char, write_char


cdef enum:
    # An entry of the table is the offset of the next state's row, times two, plus ACCEPTS.
    ACCEPTS = 1
    WASTE_ALLOWED_PER_BYTE = 4


cdef class Matcher:
    cdef int find_more(self, Search* search) except -1 nogil:
        """Replace the search's batch of matches with the next, which may be empty."""
        raise NotImplementedError

    cdef bint matches_whole(self, const uint8_t* text, uint32_t size) noexcept nogil:
        """Say whether it is known that the first match is all of the text."""
        return False


@cython.final
cdef class AutomatonMatcher(Matcher):
    """Runs a DFA from each position in turn, in time linear in the text.

    `moves` (uint16) and `accepts` (bool) have a row for each state, of which 0 is dead. `entries`
    has the state to start in after each column. The last column is for an end of the text.
    """

    cdef CharTable classes
    cdef uint32_t* table
    cdef uint32_t* entries  # as offsets of rows
    cdef bint looks_behind
    cdef uint32_t width
    cdef uint32_t checkpoint_shift  # checkpoints are 2 ** this many bytes apart
    cdef Starts starts

    def __cinit__(
        self,
        CharTable classes not None,
        bytes moves not None,
        bytes accepts not None,
        list entries not None,
    ):
        cdef size_t i, size = len(accepts), width = len(entries)
        cdef size_t states = size // width if width else 0
        if states < 2 or size != states * width or <size_t>len(moves) != 2 * size or size >> 30:
            raise ValueError("an automaton needs two or more whole rows of moves and accepts")
        cdef const uint16_t* values = <const uint16_t*><const char*>classes.values
        for i in range(len(classes.values) // 2):
            if values[i] + 1 >= width:
                raise ValueError("the automaton has no column for a character class")
        cdef const uint16_t* targets = <const uint16_t*><const char*>moves
        cdef const char* accepted = accepts
        self.entries = <uint32_t*>allocate(width, sizeof(uint32_t))
        for i, state in enumerate(entries):
            if not 0 <= state < states or any(accepts[state * width:(state + 1) * width]):
                raise ValueError("the automaton starts outside its states, or matches empty text")
            self.entries[i] = state * width
        self.table = <uint32_t*>allocate(size, sizeof(uint32_t))
        for i in range(size):
            if targets[i] >= states:
                raise ValueError("the automaton leaves its states")
            self.table[i] = 2 * width * targets[i] + (ACCEPTS if accepted[i] else 0)
        self.classes, self.width = classes, width
        self.looks_behind = len(set(entries)) > 1
        self.find_first_bytes({state * width for state in entries})
        self.checkpoint_shift = 4
        while states > <size_t>8 << self.checkpoint_shift:  # their bits take no more than the text
            self.checkpoint_shift += 1

    def __dealloc__(self):
        free(self.table)
        free(self.entries)

    cdef void find_first_bytes(self, set first_rows) except *:
        cdef bytes flags = bytes([
            any([self.table[row + column] >> 1 for row in first_rows])
            for column in range(self.width)
        ])
        cdef const char* may_begin = flags
        cdef uint8_t[4] spelled
        cdef uint8_t lead
        cdef uint32_t code
        for code in range(0x10000):
            if may_begin[self.classes.basic[code]]:
                add_start(&self.starts, spelled, write_char(spelled, code))
        cdef const uint32_t* starts = <const uint32_t*><const char*>self.classes.starts
        for code in range(len(self.classes.starts) // 4 + 1):
            if may_begin[self.classes.get(max(starts[code - 1] if code else 0, 0x10000))]:
                for lead in range(0xF0, 0xF5):
                    add_start(&self.starts, &lead, 1)
                break

    cdef inline uint32_t entry_at(self, const uint8_t* text, uint32_t position) noexcept nogil:
        cdef uint32_t code = 0
        if not (self.looks_behind and position):
            return self.entries[self.width - 1]
        read_char(text + previous_char(text, position), &code)
        return self.entries[self.classes.get(code)]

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
        self, Search* search, uint32_t* position, uint32_t state, uint32_t* end
    ) noexcept nogil:
        """Run to the end of the piece, unless an earlier attempt passed in the same state.

        That attempt matched nothing from there on, or this one would have started after it.
        """
        cdef uint32_t limit, number, shift = self.checkpoint_shift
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

    cdef bint matches_whole(self, const uint8_t* text, uint32_t size) noexcept nogil:
        cdef uint32_t at = 0, end = 0
        cdef uint32_t state = self.run(text, &at, size, self.entry_at(text, 0), &end)
        return self.table[state + self.width - 1] & ACCEPTS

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
            state = self.entry_at(text, start)
            if state and search.visited:
                state = self.run_with_checkpoints(search, &at, state, &end)
            elif state:
                state = self.run(text, &at, size, state, &end)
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

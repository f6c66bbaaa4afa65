"""Merges the best pair of neighbouring symbols in all words at once, again and again.

The words lie in one array, a cell for each character, with a boundary between them. A symbol
stands in the first and the last of the cells that it covers, so both neighbours are one step away.
Every merge makes a new symbol, so all occurrences of a pair arise together and then only dwindle:
its list of positions is written once, and a pair that is too rare can be forgotten.
"""

cimport cython
from libc.stdint cimport UINT32_MAX, uint32_t, uint64_t
from libc.stdlib cimport free

from ctok_core.memory cimport allocate, allocate_table, free_table, reallocate
from ctok_core.pieces cimport Call, account
from ctok_core.primitives cimport prefetch
from ctok_core.training.forms cimport ENDS, FOLLOWS, FORMS, check_total, next_form
from ctok_core.training.pairs cimport Pair, PairQueue, new_queue
from ctok_core.training.words cimport Word, WordCounts
from ctok_core.utf8 cimport count_chars
from ctok_core.vocabulary cimport ID_BITS, ID_MASK, MAX_IDS


cdef enum:
    # Above its symbol a cell holds its word's count, or HEAVY if that does not fit.
    HEAVY = (1 << 32 - ID_BITS) - 1
    LEFT = 0
    RIGHT = 1
    POSITIONS_AT_ONCE = 64
    PAIRS_PER_SYMBOL = 4  # usually enough; a queue that grows leaves holes in memory
    CELLS_AT_ONCE = 1 << 16


cdef struct Tally:
    # How often one symbol stood on one side of the pair being merged.
    uint64_t count
    uint32_t* next_position  # of the new pair that it forms; NULL if that is no candidate
    uint32_t size


@cython.final
cdef class Merger:
    """`symbols` gives forms, as `count_forms` names them, ids in `tokens`; others split words.

    Merges add tokens up to `size`. Pairs rarer than `first_floor` wait until the others are used
    up. `max_length` counts cells. `consume` empties `words` once they are read, which lowers the
    peak of memory; nobody else may be using them.
    """

    cdef list tokens
    cdef set taken  # the spellings that a merge must not repeat
    cdef str next_token
    cdef Py_ssize_t prefix_size
    cdef bint has_marks
    cdef uint32_t* merged_ids  # the left, right and resulting id of each merge

    cdef uint32_t* cells
    cdef size_t cell_count
    cdef uint64_t* heavy_counts  # for each cell of the heavy words, which come first
    cdef uint32_t* lengths  # of each symbol, in cells
    cdef uint64_t* symbol_counts
    cdef uint32_t first_id, next_id, boundary, max_length
    cdef bint by_likelihood
    cdef uint64_t min_frequency
    cdef uint64_t floor  # rarer pairs are left out of the queue until it runs empty
    cdef PairQueue queue
    cdef Call call
    cdef Tally* tallies  # for each symbol and side
    cdef uint32_t* touched  # the tallies in use
    cdef size_t touched_count

    def __cinit__(
        self,
        WordCounts words not None,
        dict symbols not None,
        tokens,
        uint32_t size,
        *,
        str prefix not None,
        str suffix not None,
        bint as_bytes,
        bint by_likelihood,
        uint64_t min_frequency,
        uint64_t first_floor,
        uint32_t max_length,
        bint consume,
    ):
        self.tokens = [<str?>token for token in tokens]
        cdef uint32_t symbol, first_id = len(self.tokens)
        if not 0 < first_id <= size <= MAX_IDS:
            raise ValueError(f"the ids {first_id} to {size} are not within 1 to {MAX_IDS}")
        check_total(words)
        self.taken = set(self.tokens)
        self.prefix_size, self.has_marks = len(prefix), bool(prefix or suffix)
        self.first_id = self.next_id = first_id
        self.boundary, self.max_length = size, max_length
        self.by_likelihood, self.min_frequency = by_likelihood, max(min_frequency, 1)
        self.call = Call()
        self.merged_ids = <uint32_t*>allocate(size - first_id, 3 * sizeof(uint32_t))
        self.lengths = <uint32_t*>allocate(size + 1, sizeof(uint32_t))
        self.symbol_counts = <uint64_t*>allocate(size + 1, sizeof(uint64_t))
        self.tallies = <Tally*>allocate(2 * size + 2, sizeof(Tally))
        self.touched = <uint32_t*>allocate(2 * size + 3, sizeof(uint32_t))
        self.lengths[self.boundary] = 1
        self.lay_out(words, symbols, as_bytes)
        if consume:
            words.clear()
        for symbol in range(first_id):
            self.lengths[symbol] = 1
        self.floor = max(self.min_frequency, first_floor)
        self.fill_queue()

    def __dealloc__(self):
        free_table(self.cells)
        free(self.heavy_counts)
        free(self.merged_ids)
        free(self.lengths)
        free(self.symbol_counts)
        free(self.tallies)
        free(self.touched)

    cdef int lay_out(self, WordCounts words, dict symbols, bint as_bytes) except -1:
        cdef size_t light = 1, heavy = 1, length
        cdef uint32_t code, symbol
        cdef bint follows, ends
        cdef Word word
        self.cell_count = 1
        for word in words.words[:words.count]:
            length = 1 + (word.size if as_bytes else count_chars(word.text, word.size))
            self.cell_count += length
            light += length if word.count >= HEAVY else 0
        if self.cell_count >= UINT32_MAX:
            raise ValueError("the distinct words have over 2**32 characters; train on a sample")
        self.cells = <uint32_t*>allocate_table(self.cell_count * sizeof(uint32_t))
        self.cells[0] = self.boundary
        self.heavy_counts = <uint64_t*>allocate(light, sizeof(uint64_t))

        # Stored relative to the boundary, so that untouched memory means "not in the alphabet".
        cdef uint32_t* table = <uint32_t*>allocate(FORMS, sizeof(uint32_t))
        try:
            for (code, follows, ends), symbol in symbols.items():
                if code >= FORMS // 4 or symbol >= self.next_id:
                    raise ValueError(f"the code {code} or its id {symbol} is out of range")
                table[4 * code + FOLLOWS * follows + ENDS * ends] = self.boundary - symbol
            with nogil:
                for word in words.words[:words.count]:
                    if word.count >= HEAVY:
                        heavy = self.write_word(&word, heavy, table, as_bytes)
                    else:
                        light = self.write_word(&word, light, table, as_bytes)
                    account(&self.call.context, word.size)
        finally:
            free(table)
        return 0

    cdef inline size_t write_word(
        self, const Word* word, size_t position, const uint32_t* table, bint as_bytes
    ) noexcept nogil:
        cdef uint32_t symbol, at = 0, weight = min(word.count, <uint64_t>HEAVY)
        while at < word.size:
            symbol = self.boundary - table[next_form(word, &at, as_bytes)]
            self.cells[position] = weight << ID_BITS | symbol
            self.symbol_counts[symbol] += word.count
            if weight == HEAVY:
                self.heavy_counts[position] = word.count
            position += 1
        self.cells[position] = self.boundary
        return position + 1

    cdef inline uint32_t symbol_at(self, size_t position) noexcept nogil:
        return self.cells[position] & ID_MASK

    cdef inline uint64_t count_at(self, size_t position) noexcept nogil:
        cdef uint32_t weight = self.cells[position] >> ID_BITS
        return weight if weight < HEAVY else self.heavy_counts[position]

    cdef inline bint qualifies(self, uint32_t left, uint32_t right, uint64_t count) noexcept nogil:
        return (
            count >= self.floor
            and self.lengths[left] + self.lengths[right] <= self.max_length
            and self.boundary not in (left, right)
        )

    cdef int fill_queue(self) except -1:
        """Find every pair that reaches the floor."""
        cdef size_t index
        cdef Pair* pair
        cdef size_t expected = min(PAIRS_PER_SYMBOL * <size_t>self.boundary, self.cell_count)
        cdef uint64_t* symbol_counts = self.symbol_counts if self.by_likelihood else NULL
        self.queue = new_queue(self.boundary + 1, expected, symbol_counts)
        with nogil:
            self.visit_pairs(True)
            for index in range(1, self.queue.count):
                pair = self.queue.pairs + index
                if self.qualifies(pair.symbols[LEFT], pair.symbols[RIGHT], pair.count):
                    self.queue.enlist(pair)
                    pair.size = 0
            self.visit_pairs(False)
        return 0

    cdef inline int visit_pairs(self, bint counting) except -1 nogil:
        """Count every pair, or else list the positions of the candidates."""
        cdef size_t position = 0, following = 1, stop
        cdef uint32_t left = self.boundary, right
        cdef bint has_merged = self.next_id > self.first_id
        cdef Pair* pair
        while following < self.cell_count:
            stop = min(following + CELLS_AT_ONCE, self.cell_count)
            while following < stop:
                right = self.symbol_at(following)
                pair = self.queue.find(left, right)
                if counting:
                    if not pair:
                        pair = self.queue.add(left, right)
                    pair.count += self.count_at(position)
                    pair.size += 1
                elif pair.positions:
                    pair.positions[pair.size] = position
                    pair.size += 1
                position, left = following, right
                following += self.lengths[right] if has_merged else 1
            account(&self.call.context, CELLS_AT_ONCE)
        return 0

    cdef Pair* best_pair(self) except? NULL:
        """Return the pair to merge next, with its spelling in `next_token`, or NULL."""
        cdef Pair* pair
        while True:
            pair = self.queue.best()
            if pair:
                right = <str>self.tokens[pair.symbols[RIGHT]]
                self.next_token = <str>self.tokens[pair.symbols[LEFT]] + right[self.prefix_size:]
                if self.next_token not in self.taken:
                    return pair
                self.queue.retire(pair)  # text can spell a special token, or another's mark
            elif self.floor > self.min_frequency:
                self.floor = max(self.floor // 8, self.min_frequency)
                self.fill_queue()
            else:
                return NULL

    cdef inline uint32_t tally(self, uint32_t symbol, int side, uint64_t count) noexcept nogil:
        cdef uint32_t index = 2 * symbol + side
        self.touched[self.touched_count] = index
        self.touched_count += self.tallies[index].size == 0
        self.tallies[index].size += 1
        self.tallies[index].count += count
        return index

    cdef inline bint stands_at(self, const Pair* pair, size_t start) noexcept nogil:
        cdef uint32_t left = pair.symbols[LEFT]
        return (self.symbol_at(start) == left) & (
            self.symbol_at(start + self.lengths[left]) == pair.symbols[RIGHT]
        )

    cdef inline uint64_t replace_at(
        self, const Pair* pair, size_t start, uint32_t* neighbours
    ) noexcept nogil:
        """Write the new symbol over one occurrence, tally its neighbours, and return its count."""
        cdef uint32_t left = pair.symbols[LEFT], new = self.next_id
        cdef uint32_t cell = self.cells[start] ^ left ^ new
        cdef size_t end = start + self.lengths[new]
        cdef uint64_t count = self.count_at(start)
        cdef uint32_t before = self.symbol_at(start - 1), after = self.symbol_at(end)
        self.cells[start] = self.cells[start + self.lengths[left]] = self.cells[end - 1] = cell
        # Where two occurrences touch, the first accounts for the pair between them.
        if after == left and self.stands_at(pair, end):
            after = new
        if before == new:
            before = self.boundary
        neighbours[LEFT] = self.tally(before, LEFT, count)
        neighbours[RIGHT] = self.tally(after, RIGHT, count)
        return count

    cdef size_t replace(self, Pair pair, uint32_t* neighbours) noexcept nogil:
        """Write the new symbol over the pair, and return in how many places.

        Those positions move to the front of its list, and each gets two tallies in `neighbours`.
        """
        cdef uint32_t[POSITIONS_AT_ONCE] current
        cdef size_t i, found, read = 0, done = 0
        cdef uint64_t total = 0
        while read < pair.size:
            # Sifting out outdated positions first spares a branch that nothing could predict.
            found = 0
            for i in range(read, min(read + POSITIONS_AT_ONCE, pair.size)):
                current[found] = pair.positions[i]
                found += self.stands_at(&pair, pair.positions[i])
            read += POSITIONS_AT_ONCE
            for i in range(read, min(read + POSITIONS_AT_ONCE, pair.size)):
                prefetch(self.cells + pair.positions[i] - 1)
                prefetch(self.cells + pair.positions[i] + self.lengths[self.next_id])
            for i in range(found):
                if self.symbol_at(current[i]) == pair.symbols[LEFT]:  # occurrences can overlap
                    total += self.replace_at(&pair, current[i], neighbours + 2 * done)
                    pair.positions[done] = current[i]
                    done += 1
        self.symbol_counts[pair.symbols[LEFT]] -= total
        self.symbol_counts[pair.symbols[RIGHT]] -= total
        self.symbol_counts[self.next_id] = total
        return done

    cdef int move_counts(self, uint32_t left, uint32_t right) except -1 nogil:
        """Take each tally from the pair that its symbol was in, and give it to the new one."""
        cdef uint32_t index, symbol, first, second, new = self.next_id
        cdef Tally* tally
        cdef Pair* pair
        for index in self.touched[:self.touched_count]:
            if index & RIGHT:
                self.queue.expect(right, index // 2)
            else:
                self.queue.expect(index // 2, left)
        for index in self.touched[:self.touched_count]:
            symbol, tally = index // 2, self.tallies + index
            tally.next_position = NULL
            if symbol != self.boundary:
                if index & RIGHT:
                    pair = self.queue.find(right, left if symbol == new else symbol)
                    first, second = new, symbol
                else:
                    pair = self.queue.find(symbol, left)
                    first, second = symbol, new
                if pair and pair.positions:
                    pair.count -= tally.count
                    if pair.count < self.floor:
                        self.queue.retire(pair)
                if self.qualifies(first, second, tally.count):
                    pair = self.queue.add(first, second)
                    pair.count, pair.size = tally.count, tally.size
                    self.queue.enlist(pair)
                    tally.next_position = pair.positions
            tally.count = tally.size = 0
        self.touched_count = 0
        return 0

    cdef void list_positions(
        self, const uint32_t* starts, const uint32_t* neighbours, size_t count
    ) noexcept nogil:
        cdef size_t i
        cdef Tally* tally
        for i in range(count):
            tally = self.tallies + neighbours[2 * i + LEFT]
            if tally.next_position:
                tally.next_position[0] = starts[i] - self.lengths[neighbours[2 * i + LEFT] // 2]
                tally.next_position += 1
            tally = self.tallies + neighbours[2 * i + RIGHT]
            if tally.next_position:
                tally.next_position[0] = starts[i]
                tally.next_position += 1

    cdef int merge(self, Pair* best) except -1:
        cdef Pair pair = best[0]
        cdef uint32_t left = pair.symbols[LEFT], right = pair.symbols[RIGHT], new = self.next_id
        cdef uint32_t* neighbours = <uint32_t*>reallocate(NULL, pair.size, 2 * sizeof(uint32_t))
        cdef uint32_t* record = self.merged_ids + 3 * (new - self.first_id)
        best.positions = NULL
        try:
            self.lengths[new] = self.lengths[left] + self.lengths[right]
            done = self.replace(pair, neighbours)
            self.move_counts(left, right)
            self.list_positions(pair.positions, neighbours, done)
        finally:
            free(neighbours)
            free(pair.positions)
        self.queue.rescore(left)
        self.queue.rescore(right)
        record[0], record[1], record[2] = left, right, new
        self.tokens.append(self.next_token)
        self.next_id += 1
        if self.has_marks:  # without them, the same text always merges in the same way
            self.taken.add(self.next_token)
        return account(&self.call.context, 16 * <size_t>pair.size)

    def advance(self, size_t merges):
        """Make up to this many merges, and return how many were possible."""
        cdef size_t done = 0
        cdef Pair* pair
        while done < merges and self.next_id < self.boundary:
            pair = self.best_pair()
            if not pair:
                break
            self.merge(pair)
            done += 1
        return done

    def preview(self, size_t most_ties):
        """Return the next merge's parts, result, count, score and tied pairs, if there is one."""
        cdef Pair* pair = self.best_pair() if self.next_id < self.boundary else NULL
        if not pair:
            return None
        cdef uint32_t left = pair.symbols[LEFT], right = pair.symbols[RIGHT]
        score = count = <object>pair.count
        if self.by_likelihood:
            score = count / (<object>self.symbol_counts[left] * self.symbol_counts[right])
        tied_ids = self.queue.ties(pair, most_ties)
        ties = tuple([(self.tokens[a], self.tokens[b]) for a, b in tied_ids])
        return self.tokens[left], self.tokens[right], self.next_token, count, score, ties

    def result(self):
        """Return the tokens, and the left, right and resulting id of each merge as uint32."""
        cdef size_t size = 3 * sizeof(uint32_t) * (self.next_id - self.first_id)
        return self.tokens[:], (<char*>self.merged_ids)[:size]

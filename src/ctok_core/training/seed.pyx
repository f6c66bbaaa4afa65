"""The seed vocabulary of Unigram training: a corpus's maximal substrings, by sorting its suffixes.

A substring is maximal unless a longer one, within the length limit, occurs in just the same
places. Training would favour that longer one anyway.
"""

cimport cython
from libc.stdint cimport uint8_t, uint32_t
from libc.stdlib cimport free
from libc.string cimport memcpy, memset

from ctok_core.engine.pool cimport Job
from ctok_core.memory cimport allocate, reallocate
from ctok_core.pieces cimport Context, account
from ctok_core.training.unigram_lattice cimport LONGEST_PIECE, NO_PIECE, Lattice, Link, Stretch


cdef enum:
    FEW_SUFFIXES = 32  # up to which insertion beats sorting by digits
    NOT_ONE_CHARACTER = NO_PIECE


cdef struct Suffix:
    uint32_t position
    uint32_t key  # the character to sort by, and at last the longest piece


cdef struct Substring:
    uint32_t first, end  # the sorted suffixes that start with it
    uint32_t length
    float count


cdef struct Group:
    # The suffixes that start with one character, and their substrings, each after its extensions.
    uint32_t first, end
    Substring* substrings
    size_t count, capacity


cdef struct Occurrences:
    double count
    uint32_t before  # the character that precedes them all, or NOT_ONE_CHARACTER


cdef struct Search:
    const uint32_t* text
    const float* counts  # of the word at each position
    Suffix* suffixes
    Suffix* spare  # room to sort the group
    Group* group
    uint32_t max_length
    float min_count
    Context* context


cdef void sort_by_key(Suffix* items, size_t count, Suffix* spare, uint32_t varying) noexcept nogil:
    """Sort suffixes whose keys differ only in the bits of `varying`."""
    cdef uint32_t[256] heads
    cdef uint32_t shift = 0, total, digit
    cdef size_t i, j
    cdef Suffix item
    if count <= FEW_SUFFIXES:
        for i in range(1, count):
            item, j = items[i], i
            while j and items[j - 1].key > item.key:
                items[j] = items[j - 1]
                j -= 1
            items[j] = item
        return
    while varying >> shift:
        memset(heads, 0, sizeof(heads))
        for i in range(count):
            heads[items[i].key >> shift & 255] += 1
        total = 0
        for digit in range(256):
            heads[digit], total = total, total + heads[digit]
        for i in range(count):
            digit = items[i].key >> shift & 255
            spare[heads[digit]] = items[i]
            heads[digit] += 1
        memcpy(items, spare, count * sizeof(Suffix))
        shift += 8


cdef inline Occurrences occurrence(const Search* search, uint32_t suffix) noexcept nogil:
    cdef uint32_t position = search.suffixes[suffix].position
    cdef uint32_t before = search.text[position - 1] if position else NOT_ONE_CHARACTER
    return Occurrences(search.counts[position], before)


cdef inline void add_up(Occurrences* whole, Occurrences part) noexcept nogil:
    if whole.count and whole.before != part.before:
        part.before = NOT_ONE_CHARACTER
    whole[0] = Occurrences(whole.count + part.count, part.before)


cdef int record(Group* group, Substring substring) except -1 nogil:
    if group.count == group.capacity:
        group.substrings = <Substring*>reallocate(
            group.substrings, 2 * group.count + 4, sizeof(Substring)
        )
        group.capacity = 2 * group.count + 4
    group.substrings[group.count] = substring
    group.count += 1
    return 0


cdef int explore(
    const Search* search, uint32_t first, uint32_t end, uint32_t length, Occurrences* parent
) except -1 nogil:
    """Sort suffixes whose first `length` characters agree, and record what they start with."""
    cdef Suffix* suffixes = search.suffixes
    cdef Occurrences found = Occurrences(0, NOT_ONE_CHARACTER)
    cdef uint32_t i, start, key, differences = 0
    while length < search.max_length:
        account(search.context, end - first)
        key = search.text[suffixes[first].position + length]
        for i in range(first, end):
            suffixes[i].key = search.text[suffixes[i].position + length]
            differences |= suffixes[i].key ^ key
        if differences or key == NO_PIECE:
            break
        length += 1
    if differences:
        sort_by_key(suffixes + first, end - first, search.spare, differences)
    i = first
    while i < end:
        start, key = i, suffixes[i].key
        i += 1
        if not differences or key == NO_PIECE:
            add_up(&found, occurrence(search, start))
            continue
        while i < end and suffixes[i].key == key:
            i += 1
        if i == start + 1 and search.counts[suffixes[start].position] < search.min_count:
            add_up(&found, occurrence(search, start))
        else:
            explore(search, start, i, length + 1, &found)
    add_up(parent, found)
    if length > 1 and found.count >= search.min_count:
        if found.before == NOT_ONE_CHARACTER or length == search.max_length:
            record(search.group, Substring(first, end, length, found.count))
    return 0


@cython.final
cdef class Seeds(Job):
    """The maximal substrings of two or more characters, in a lattice that has only characters."""

    cdef Lattice lattice
    cdef float* counts
    cdef Suffix* suffixes
    cdef Group* groups  # for each character's piece
    cdef size_t group_count
    cdef uint32_t max_length
    cdef float min_count

    def __cinit__(self, Lattice lattice not None, max_length, float min_count, size_t threads):
        if lattice.longest_length > 1:
            raise ValueError("this lattice already has its seeds")
        self.lattice = lattice
        self.max_length = min(max_length, <object>LONGEST_PIECE)
        self.min_count = min_count
        self.groups = <Group*>allocate(lattice.link_count, sizeof(Group))
        self.group_count = lattice.link_count
        self.counts = <float*>reallocate(NULL, lattice.size, sizeof(float))
        self.suffixes = <Suffix*>reallocate(NULL, lattice.size, sizeof(Suffix))
        with nogil:
            self.fill_groups()
        self.run(min(threads, self.group_count))
        free(self.counts)
        self.counts = NULL

    cdef void fill_groups(self) noexcept nogil:
        cdef const uint32_t* text = self.lattice.longest
        cdef uint32_t position, character, size, total = 0
        cdef Stretch stretch
        cdef Group* group
        for position in range(self.lattice.size):
            self.groups[text[position]].end += 1
        self.groups[NO_PIECE].end = 0
        for character in range(1, self.group_count):
            group = self.groups + character
            size = group.end
            group.first, group.end = total, total
            total += size
        for stretch in self.lattice.stretches[:self.lattice.stretch_count]:
            for position in range(stretch.start, stretch.start + stretch.length):
                self.counts[position] = stretch.count
                group = self.groups + text[position]
                self.suffixes[group.end].position = position
                group.end += 1

    cdef int work(self, size_t worker, Context* context) except -1 nogil:
        cdef size_t character
        while (character := self.take_task()) < self.group_count:
            self.search_group(character, context)
        return 0

    cdef int search_group(self, size_t character, Context* context) except -1 nogil:
        cdef Group group = self.groups[character]  # a copy, or threads would share a cache line
        cdef Occurrences found = Occurrences(0, NOT_ONE_CHARACTER)
        cdef Search search
        if group.first == group.end:
            return 0
        search.text, search.counts = self.lattice.longest, self.counts
        search.suffixes, search.group, search.context = self.suffixes, &group, context
        search.max_length, search.min_count = self.max_length, self.min_count
        search.spare = <Suffix*>reallocate(NULL, group.end - group.first, sizeof(Suffix))
        try:
            explore(&search, group.first, group.end, 1, &found)
        finally:
            self.groups[character] = group
            free(search.spare)
        return 0

    def __dealloc__(self):
        cdef size_t piece
        for piece in range(self.group_count):
            free(self.groups[piece].substrings)
        free(self.groups)
        free(self.counts)
        free(self.suffixes)

    def __len__(self):
        cdef size_t piece, total = 0
        for piece in range(self.group_count):
            total += self.groups[piece].count
        return total

    def counts_and_lengths(self):
        """Return two floats for each substring. Each comes before those that it starts."""
        result = bytearray(2 * len(self) * sizeof(float))
        cdef float* out = <float*><char*>result
        cdef Group group
        cdef size_t i
        for group in self.groups[:self.group_count]:
            for i in reversed(range(group.count)):
                out[0], out[1] = group.substrings[i].count, group.substrings[i].length
                out += 2
        return result

    def plant(self, bytes wanted not None):
        """Make pieces of the substrings whose byte is not zero."""
        cdef Lattice lattice = self.lattice
        cdef const uint8_t* is_wanted = wanted
        cdef Suffix* suffixes = self.suffixes
        cdef size_t character, i, j, piece = lattice.link_count
        cdef Group group
        cdef Substring substring
        if len(wanted) != len(self) or piece != self.group_count:
            raise ValueError(f"plant once, with a byte for each of the {len(self)} substrings")
        lattice.resize(piece + len(wanted) - wanted.count(0))
        for character in range(1, self.group_count):
            group = self.groups[character]
            for j in range(group.first, group.end):
                suffixes[j].key = character
            for i in reversed(range(group.count)):
                if is_wanted[0]:
                    substring = group.substrings[i]
                    lattice.links[piece] = Link(substring.length, suffixes[substring.first].key)
                    lattice.examples[piece] = suffixes[substring.first].position
                    lattice.longest_length = max(lattice.longest_length, substring.length)
                    for j in range(substring.first, substring.end):
                        suffixes[j].key = piece
                    piece += 1
                is_wanted += 1
            for j in range(group.first, group.end):
                lattice.longest[suffixes[j].position] = suffixes[j].key

"""Unicode's normal forms (UAX #15): decompose, put marks in order, and perhaps compose again.

Only the segments that fail the standard's quick check are rewritten. Spans follow tokenizers:
they stay in place when marks move, and a composite keeps the span of its first character.
"""

cimport cython
from libc.stdint cimport int32_t, uint8_t, uint32_t, uint64_t
from libc.stdlib cimport qsort

from ctok_core.char_table cimport CharTable
from ctok_core.memory cimport PADDING, Arena, arena_grow
from ctok_core.pieces cimport Context, Piece, account
from ctok_core.stages.char_map cimport (
    ENTRY_MASK,
    FIRST_LEAD,
    FIRST_SYLLABLE,
    FIRST_VOWEL,
    LEADS,
    NO_TAIL,
    TAILS,
    VOWELS,
    CharMap,
)
from ctok_core.stages.stage cimport (
    Rewriter,
    Writer,
    finish_writing,
    start_writing,
    write_copy,
    write_new,
)
from ctok_core.utf8 cimport char_size, read_char, write_char


cdef enum:
    # A character's class is the rank of its combining class, and two flags.
    RANK_MASK = 0xFF
    CONTINUES_FLAG = 0x100  # it may move or compose into what stands before it
    UNSTABLE_FLAG = 0x200  # it changes by itself, or is the second of a composite

    LONGEST_DECOMPOSITION = 64  # in bytes

CONTINUES = CONTINUES_FLAG
UNSTABLE = UNSTABLE_FLAG


cdef struct Letter:
    # One character of a decomposed segment.
    uint32_t code
    uint32_t rank
    uint32_t place  # before sorting
    int32_t sources  # how many characters of the piece it uses up


cdef struct Segment:
    Letter* letters
    size_t count
    size_t capacity


cdef struct Composition:
    uint32_t first
    uint32_t second
    uint32_t composite


cdef int compare_marks(const void* left, const void* right) noexcept nogil:
    cdef const Letter* a = <const Letter*>left
    cdef const Letter* b = <const Letter*>right
    if a.rank != b.rank:
        return -1 if a.rank < b.rank else 1
    return (a.place > b.place) - (a.place < b.place)


cdef void order_marks(Segment* segment) noexcept nogil:
    cdef Letter* letters = segment.letters
    cdef size_t start = 0, end
    cdef bint ordered
    while start < segment.count:
        end, ordered = start + 1, True
        while letters[start].rank and end < segment.count and letters[end].rank:
            ordered &= letters[end - 1].rank <= letters[end].rank
            end += 1
        if not ordered:
            qsort(letters + start, end - start, sizeof(Letter), compare_marks)
        start = end


cdef int write_segment(Writer* writer, const Segment* segment, uint32_t at) except -1 nogil:
    cdef uint8_t spelled[4]
    cdef uint32_t source = at, used = at
    cdef size_t i
    for i in range(segment.count):
        source = at if segment.letters[i].sources else used
        for _ in range(segment.letters[i].sources):
            used = at
            at += char_size(writer.piece.text[at])
        write_new(writer, spelled, write_char(spelled, segment.letters[i].code), source)
    return 0


@cython.final
cdef class NormalForm(Rewriter):
    """`compositions` holds sorted rows of three uint32, and is empty for NFD and NFKD."""

    cdef CharTable classes
    cdef CharMap decompositions
    cdef bytes composition_bytes
    cdef const Composition* compositions
    cdef size_t composition_count

    def __cinit__(
        self,
        CharTable classes not None,
        CharMap decompositions not None,
        bytes compositions not None,
    ):
        if decompositions.longest > LONGEST_DECOMPOSITION:
            raise ValueError(f"a decomposition is longer than {LONGEST_DECOMPOSITION} bytes")
        self.classes, self.decompositions = classes, decompositions
        self.composition_bytes = compositions
        self.compositions = <const Composition*><const char*>compositions
        self.composition_count = len(compositions) // sizeof(Composition)

    cdef int rewrite(self, Piece* piece, Context* context) except -1 nogil:
        cdef Letter first_letters[2 * LONGEST_DECOMPOSITION]
        cdef Segment segment = Segment(&first_letters[0], 0, 2 * LONGEST_DECOMPOSITION)
        cdef Writer writer = start_writing(piece, context)
        cdef const uint8_t* text = piece.text
        cdef uint32_t at = 0, start = 0, copied = 0, width, code, kind, rank = 0
        while at < piece.size:
            if text[at] < 0x80:
                start, rank = at, 0
                at += 1
                continue
            width = read_char(text + at, &code)
            kind = self.classes.get(code)
            if not kind & CONTINUES_FLAG:
                start = at
            if kind & UNSTABLE_FLAG or 0 < kind & RANK_MASK < rank:
                at = self.decompose(piece, start, &segment, &context.arena)
                order_marks(&segment)
                if self.composition_count:
                    self.compose(&segment)
                write_copy(&writer, copied, start)
                write_segment(&writer, &segment, start)
                account(context, at - start)
                copied = at
            else:
                at += width
            rank = kind & RANK_MASK
        if copied:
            write_copy(&writer, copied, at)
            finish_writing(&writer)
        return 0

    cdef int decompose(
        self, const Piece* piece, uint32_t start, Segment* segment, Arena* arena
    ) except -1 nogil:
        """Fill `segment` with the one that begins at `start`, and return where it ends."""
        cdef uint8_t spelled[LONGEST_DECOMPOSITION + PADDING]
        cdef uint32_t at = start, width, code, size, i
        cdef Letter* letter
        segment.count = 0
        while at < piece.size:
            width = read_char(piece.text + at, &code)
            if at > start and not self.classes.get(code) & CONTINUES_FLAG:
                break
            at += width
            if segment.count + LONGEST_DECOMPOSITION > segment.capacity:
                segment.capacity *= 2
                segment.letters = <Letter*>arena_grow(
                    arena,
                    segment.letters,
                    segment.count * sizeof(Letter),
                    segment.capacity * sizeof(Letter),
                )
            size = self.decompositions.spell(
                code, self.decompositions.table.get(code) & ENTRY_MASK, spelled
            )
            i = 0
            while i < size:
                letter = segment.letters + segment.count
                letter.sources = i == 0
                i += read_char(spelled + i, &letter.code)
                letter.rank = self.classes.get(letter.code) & RANK_MASK
                letter.place = segment.count
                segment.count += 1
        return at

    cdef void compose(self, Segment* segment) noexcept nogil:
        cdef Letter* letters = segment.letters
        cdef Letter* starter = NULL
        cdef size_t i, kept = 0
        cdef uint32_t composite
        for i in range(segment.count):
            # Only a mark of a lower class may stand between the two.
            if starter and (
                starter == letters + kept - 1 or letters[kept - 1].rank < letters[i].rank
            ):
                composite = self.composite_of(starter.code, letters[i].code)
                if composite:
                    starter.code = composite
                    starter.sources += letters[i].sources
                    continue
            if not letters[i].rank:
                starter = letters + kept
            letters[kept] = letters[i]
            kept += 1
        segment.count = kept

    cdef uint32_t composite_of(self, uint32_t first, uint32_t second) noexcept nogil:
        """Return the character that two compose into, or 0."""
        if not self.classes.get(second) & UNSTABLE_FLAG:
            return 0
        cdef uint32_t lead = first - FIRST_LEAD, syllable = first - FIRST_SYLLABLE
        cdef uint32_t vowel = second - FIRST_VOWEL, tail = second - NO_TAIL
        if lead < LEADS and vowel < VOWELS:
            return FIRST_SYLLABLE + (lead * VOWELS + vowel) * TAILS
        if syllable < LEADS * VOWELS * TAILS and syllable % TAILS == 0 and 0 < tail < TAILS:
            return first + tail
        cdef uint64_t wanted = <uint64_t>first << 32 | second
        cdef const Composition* row = self.compositions
        cdef size_t half, left = self.composition_count
        while left > 1:
            half = left // 2
            row += half if (<uint64_t>row[half].first << 32 | row[half].second) <= wanted else 0
            left -= half
        return row.composite if row.first == first and row.second == second else 0

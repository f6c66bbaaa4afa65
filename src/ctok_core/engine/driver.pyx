"""The one loop that encodes text, for every model and every kind of call.

For each window of text: cut it into chunks, look them all up, send those not found through the
pipeline, and write the results out in order.
"""

cimport cython
from libc.stdint cimport uint64_t, uintptr_t
from libc.string cimport memcpy, memset

from ctok_core.engine.cache cimport Entry, Table
from ctok_core.engine.pipeline cimport ALIGNED, NO_ID, STARTS_TEXT
from ctok_core.engine.queries cimport (
    AT_ONCE,
    SHORT_KEY,
    Misses,
    Query,
    aim,
    is_worth_keeping,
    locate,
    probe,
    recall,
    remember,
)
from ctok_core.engine.values cimport count_of, is_spilled, unpack
from ctok_core.engine.window cimport WINDOW_ROWS, WINDOW_UNITS, Reader, read_window
from ctok_core.engine.workspace cimport RECORD, Record, room_for, write_values
from ctok_core.memory cimport arena_take
from ctok_core.models.unigram cimport Unigram
from ctok_core.pieces cimport ERROR, account
from ctok_core.primitives cimport atomic_load, atomic_swap_if, load64, prefetch
from ctok_core.text cimport UCS2, UCS4, UTF8, is_surrogate_pair, valid_prefix
from ctok_core.utf8 cimport char_size, count_chars, previous_char


cdef enum:
    UNITS_PER_TOKEN = 6  # a generous guess, for how much to read when a row has a limit
    MOST_COMMON_WORDS = 110_000

cdef uint8_t[32] TOP_BITS  # of 16 bytes, and then zeros
memset(TOP_BITS, 0x80, 16)


cdef inline void ask(Query* query, const Window* window, size_t chunk, uint8_t tag) noexcept nogil:
    cdef const uint8_t* text = window.text + window.cuts[chunk]
    cdef uint32_t size = window.cuts[chunk + 1] - window.cuts[chunk]
    query.text, query.size, query.tag = text, size, tag
    query.cached = is_worth_keeping(text, size)


cdef inline uint32_t* look_up(
    const Table* table,
    const Window* window,
    uint8_t tag,
    const uint32_t* starts,
    Value* values,
    uint32_t* missed,
) noexcept nogil:
    """Find most chunks' values. List the other chunks, and return the end of the list.

    `starts` lists the chunks that are tagged as starting a text, and then the number of chunks.
    """
    cdef uint64_t[AT_ONCE] hashes
    cdef const Entry* likely[AT_ONCE]
    cdef const uint32_t* cuts = window.cuts
    cdef const uint8_t* text = window.text
    cdef size_t first = 0, count, at
    while first < window.chunk_count:
        count = min(window.chunk_count - first, <size_t>AT_ONCE)
        aim(table, text, cuts + first, count, tag, values + first, hashes)
        while starts[0] < first + count:
            at = starts[0]
            aim(table, text, cuts + at, 1, tag | STARTS_TEXT, values + at, hashes + at - first)
            starts += 1
        locate(table, hashes, count, likely)
        missed = probe(likely, values, first, first + count, missed)
        first += count
    return missed


cdef inline bint is_whole(const uint8_t* text, uint32_t size) noexcept nogil:
    """Say whether the last character ends with the text, and not in what follows it."""
    cdef uint32_t last = previous_char(text, size) if size else 0
    return last + char_size(text[last]) == size


cdef inline int write_fixed(Output* output, Ids ids) except -1 nogil:
    if ids.count:
        memcpy(room_for(output, ids.count), ids.items, ids.count * sizeof(uint32_t))
        output.count += ids.count
    return 0


cdef inline uint32_t characters_in(const Window* window, size_t chunk) noexcept nogil:
    cdef const uint8_t* text = window.text + window.cuts[chunk]
    cdef uint32_t size = window.cuts[chunk + 1] - window.cuts[chunk]
    if window.is_ascii:
        return size
    if size > 16:
        return count_chars(text, size)
    # One bit for each continuation byte. The multiplication adds them up in its top byte.
    cdef uint64_t low = load64(text) & load64(TOP_BITS + 16 - size)
    cdef uint64_t high = load64(text + 8) & load64(TOP_BITS + 24 - size)
    low = (low & ~(load64(text) << 1)) >> 7
    high = (high & ~(load64(text + 8) << 1)) >> 7
    return size - ((low + high) * 0x0101010101010101ULL >> 56)


cdef inline Record* place_records(
    const Record* records, size_t count, Row* row, Record* out
) noexcept nogil:
    """Write one chunk's records so that they count from the row's start, and return their end."""
    cdef uint32_t words = row.words
    cdef Record record
    cdef size_t i
    for i in range(count):
        record = records[i]
        row.words = words + record.word
        out[0] = Record(
            record.start + row.characters, record.end + row.characters, row.words - 1, record.id
        )
        out += record.id != NO_ID
    return out


cdef int write_records(
    Output* output, const Window* window, const Value* values, size_t first, size_t end, Row* row
) except -1 nogil:
    cdef const Value* value
    cdef Record record
    cdef Row now = row[0]
    cdef size_t chunk, total = 0
    for chunk in range(first, end):
        value = values + chunk
        total += count_of(value)
        prefetch(<void*><uintptr_t>value.low if is_spilled(value) else <void*>value)
    cdef Record* out = <Record*>room_for(output, total)
    for chunk in range(first, end):
        value = values + chunk
        if value.high >> 56 == RECORD:
            memcpy(&record, value, sizeof(Record))
            record.id &= NO_ID  # drops the count
            out = place_records(&record, 1, &now, out)
        else:
            out = place_records(<Record*><uintptr_t>value.low, count_of(value) // RECORD, &now, out)
        now.characters += characters_in(window, chunk)
    output.count, row[0] = <uint32_t*>out - output.items, now
    return 0


cdef void count_surrogates(const Text* text, Output* output, size_t first) noexcept nogil:
    """Offsets count a surrogate pair as one character, but a str has two. Put that right."""
    cdef Record* records = <Record*>(output.items + first)
    cdef size_t count = (output.count - first) // RECORD, i, side, unit
    cdef uint32_t characters
    cdef uint32_t* offset
    if text.form not in (UCS2, UCS4):
        return
    for side in range(2):
        unit = characters = 0
        for i in range(count):
            offset = &records[i].end if side else &records[i].start
            while characters > offset[0]:
                unit -= 2 if unit >= 2 and is_surrogate_pair(text, unit - 2) else 1
                characters -= 1
            while characters < offset[0] and unit < text.length:
                unit += 1 + is_surrogate_pair(text, unit)
                characters += 1
            offset[0] = unit


@cython.final
cdef class Driver:
    """`common_words` are raw bytes, most frequent first, that the cache learns at its first use."""

    def __cinit__(
        self, Pipeline pipeline not None, Cutter cutter not None, Vocabulary common_words=None
    ):
        self.pipeline, self.cutter, self.common_words = pipeline, cutter, common_words
        if common_words is not None:
            self.words_to_learn = min(common_words.size, <uint32_t>MOST_COMMON_WORDS)
        self.cache = Cache()
        self.cache.expect(3 * self.words_to_learn // 2)

    cdef int learn_common_words(self, Workspace space, Special special) except -1 nogil:
        """Encode them in bulk, which is several times cheaper than meeting them one by one."""
        cdef Text[WINDOW_ROWS] words
        cdef int64_t[WINDOW_ROWS] ends
        cdef Request request
        cdef size_t count = 0, kept = space.output.count, total = atomic_load(&self.words_to_learn)
        cdef uint32_t token, size
        cdef const uint8_t* text
        if not atomic_swap_if(&self.words_to_learn, total, 0):
            return 0
        memset(&request, 0, sizeof(request))
        request.special = special
        for token in range(total):
            text, size = self.common_words.text_of(token), self.common_words.size_of(token)
            words[count] = Text(text, size, UTF8)
            count += size <= SHORT_KEY and valid_prefix(text, size) == size and is_whole(text, size)
            if count == WINDOW_ROWS or token + 1 == total:
                self.encode(space, &request, words, count, ends)
                space.output.count, count = kept, 0
        return 0

    cdef int encode(
        self,
        Workspace space,
        const Request* request,
        const Text* texts,
        size_t count,
        int64_t* ends,
    ) except -1 nogil:
        """Add each text's results to the workspace's output, and note in `ends` where they end."""
        cdef Output* output = &space.output
        cdef Reader reader = Reader(texts, count, 0, 0, WINDOW_UNITS)
        cdef Window window
        cdef Row row = Row(0, 0, 0, 0)
        cdef Value* values = NULL
        cdef uint8_t tag = request.special | (ALIGNED if request.aligned else 0)
        cdef size_t limit = request.limit * (RECORD if request.aligned else 1)
        cdef size_t i, index, first, end
        cdef bint begins, finished, carries = self.pipeline.carries_score
        if atomic_load(&self.words_to_learn) and request.special != ERROR and not request.aligned:
            self.learn_common_words(space, request.special)
        space.context.special = request.special
        if limit:
            reader.row_units = min(request.limit, <size_t>WINDOW_UNITS) * UNITS_PER_TOKEN + 32
        while reader.row < count:
            index = reader.row
            read_window(&reader, &window, self.cutter, &space.context.arena)
            if not (carries and request.aligned):
                values = self.find_values(
                    space, &window, tag, window.continues or request.continues
                )
            for i in range(window.row_count):
                first, end = window.row_chunks[i], window.row_chunks[i + 1]
                begins = i or not window.continues
                if begins:
                    write_fixed(output, request.before)
                    row = Row(output.count, 0, 0, 0)
                if carries:
                    self.write_scored(
                        space, &window, values, first, end, tag | STARTS_TEXT * begins, &row
                    )
                elif request.aligned:
                    write_records(output, &window, values, first, end, &row)
                else:
                    write_values(output, values + first, end - first)
                finished = i + 1 < window.row_count or not window.unfinished
                if limit and output.count - row.first >= limit:
                    output.count = row.first + limit
                    if not finished:
                        reader.row, reader.at, finished = reader.row + 1, 0, True
                if not finished:
                    break
                if request.aligned and row.characters != texts[index].length:
                    count_surrogates(texts + index, output, row.first)
                write_fixed(output, request.after)
                ends[index] = output.discarded + output.count
                index += 1
            if request.only_count:
                output.discarded += output.count
                output.count = 0
            account(&space.context, window.cuts[window.chunk_count] + window.row_count)
        return 0

    cdef Value* find_values(
        self, Workspace space, const Window* window, uint8_t tag, bint continues
    ) except NULL nogil:
        """Return the result of each of the window's chunks."""
        cdef Table* table = self.cache.refresh(&space.table)
        cdef size_t i, count = window.chunk_count
        # The first row whose first chunk is tagged as starting a text.
        cdef size_t row = <size_t>continues if self.pipeline.starts_matter else window.row_count
        cdef const uint32_t* starts = &window.row_chunks[row]
        cdef Value* values = <Value*>arena_take(&space.context.arena, count * sizeof(Value))
        cdef uint32_t* missed = <uint32_t*>arena_take(
            &space.context.arena, count * sizeof(uint32_t)
        )
        cdef size_t missed_count = look_up(table, window, tag, starts, values, missed) - missed
        if not missed_count:
            return values

        cdef Query* queries = <Query*>arena_take(&space.context.arena, missed_count * sizeof(Query))
        cdef Misses misses
        for i in range(missed_count):
            while starts[0] < missed[i]:
                starts += 1
            ask(queries + i, window, missed[i], tag | STARTS_TEXT * (starts[0] == missed[i]))
            queries[i].value = values + missed[i]
        recall(table, queries, missed_count, &misses, &space.context.arena)
        if misses.count:
            self.pipeline.resolve(space, &misses, tag & ALIGNED)
            remember(table, &misses)
        return values

    cdef int write_scored(
        self,
        Workspace space,
        const Window* window,
        const Value* values,
        size_t first,
        size_t end,
        uint8_t tag,
        Row* row,
    ) except -1 nogil:
        """Write chunks of a Unigram model whose score runs on through the whole text."""
        cdef Output* output = &space.output
        cdef double score = row.score
        cdef Query query
        cdef Record* records
        cdef uint32_t* ids
        cdef size_t chunk, count
        for chunk in range(first, end):
            if not tag & ALIGNED:
                ids = room_for(output, count_of(values + chunk))
                count = unpack(values + chunk, ids) - ids
                if not count or (
                    ids[0] != NO_ID and (<Unigram>self.pipeline.model).can_trust(ids[0], score)
                ):
                    output.count += (<Unigram>self.pipeline.model).replay(ids, count, &score)
                    continue
            count, row.score = output.count, score
            ask(&query, window, chunk, tag if chunk == first else tag & ~STARTS_TEXT)
            self.pipeline.encode_after(space, &query, &row.score, output)
            score = row.score
            if tag & ALIGNED:
                records = <Record*>(output.items + count)
                records = place_records(records, (output.count - count) // RECORD, row, records)
                output.count = <uint32_t*>records - output.items
                row.characters += characters_in(window, chunk)
        row.score = score
        return 0

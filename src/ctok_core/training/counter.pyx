"""Counts the words that a pipeline finds in texts.

Texts are cut into chunks, as for encoding. Each thread counts short chunks in a small table of
its own, and a chunk goes through the stages only when it is pushed out, so memory follows the
distinct words.
"""

cimport cython
from libc.stdint cimport uint8_t, uint32_t, uint64_t
from libc.stdlib cimport free
from libc.string cimport memcpy, memset

from ctok_core.engine.cutter cimport Cutter
from ctok_core.engine.pool cimport Job
from ctok_core.engine.rows cimport Texts
from ctok_core.engine.window cimport WINDOW_UNITS, Reader, Window, read_window
from ctok_core.memory cimport (
    Arena,
    allocate,
    allocate_table,
    arena_free,
    arena_reset,
    arena_take,
    free_table,
)
from ctok_core.pieces cimport Context, Piece, Pieces, account, add_piece
from ctok_core.primitives cimport load64, prefetch
from ctok_core.stages.stage cimport Stage
from ctok_core.text cimport Text
from ctok_core.training.words cimport Word, WordCounts, word_of
from ctok_core.utf8 cimport char_size
from ctok_core.vocabulary cimport NO_TOKEN


cdef enum:
    SHORT_CHUNK = 15  # bytes that fit in a key
    STARTS_TEXT = 0x80  # in a key's last byte, above the size
    WAYS = 3
    BUCKET_BITS = 15
    BUCKETS = 1 << BUCKET_BITS
    KEYS_AT_ONCE = 64
    WAITING_CHUNKS = 512
    WAITING_BYTES = 64 << 10
    TASKS_PER_THREAD = 16


cdef enum Source:
    TEXTS
    TABLES


cdef struct Key:
    uint64_t head
    uint64_t tail


cdef struct Bucket:
    # One cache line.
    Key[WAYS] keys
    uint32_t[WAYS + 1] counts


cdef struct Desk:
    # What one thread works with.
    Bucket* buckets
    Arena window_arena
    Context* context
    Pieces waiting  # chunks on their way to the stages, in the context's arena
    size_t waiting_bytes
    uint64_t[WAITING_CHUNKS] waiting_counts


cdef Key[SHORT_CHUNK + 2] key_masks  # by size; longer chunks share the last, which is all zeros
for _size in range(SHORT_CHUNK + 1):
    memset(&key_masks[_size], 0xFF, _size)


cdef inline size_t bucket_of(uint64_t head, uint64_t tail) noexcept nogil:
    # A collision costs only a trip through the stages, so the hash can be cheap.
    return head * 0x9E3779B97F4A7C15ULL + tail * 0xC2B2AE3D27D4EB4FULL >> 64 - BUCKET_BITS


@cython.final
cdef class WordCounter(Job):
    """Adds to `words`, which is complete after `finish`. For one caller at a time."""

    cdef WordCounts words
    cdef cython.pymutex words_lock
    cdef Stage stages
    cdef Cutter cutter
    cdef Desk* desks
    cdef size_t threads

    cdef Source source
    cdef size_t size, task_size  # in texts or in tables
    cdef Text* texts
    cdef uint64_t* weights  # of each text, or NULL

    def __cinit__(
        self,
        WordCounts words not None,
        Stage stages not None,
        Cutter cutter not None,
        size_t threads,
    ):
        self.desks = <Desk*>allocate(threads, sizeof(Desk))
        self.words, self.stages, self.cutter, self.threads = words, stages, cutter, max(threads, 1)

    def __dealloc__(self):
        cdef size_t i
        for i in range(self.threads):
            free_table(self.desks[i].buckets)
            arena_free(&self.desks[i].window_arena)
        free(self.desks)

    cdef int flush(self, Desk* desk) except -1 nogil:
        """Turn the waiting chunks into words."""
        cdef size_t count = 0
        cdef Piece piece
        self.stages.apply(&desk.waiting, desk.context)
        cdef Word* words = <Word*>arena_take(&desk.context.arena, desk.waiting.count * sizeof(Word))
        for piece in desk.waiting.items[:desk.waiting.count]:
            if piece.token == NO_TOKEN:
                words[count] = word_of(piece.text, piece.size, desk.waiting_counts[piece.chunk])
                count += 1
        with self.words_lock:
            self.words.add_words(words, count)
        arena_reset(&desk.context.arena)
        desk.waiting, desk.waiting_bytes = Pieces(NULL, 0, 0), 0
        return 0

    cdef int pass_on(
        self, Desk* desk, const uint8_t* text, size_t size, bint starts_text, uint64_t count
    ) except -1 nogil:
        cdef uint8_t* copy = <uint8_t*>arena_take(&desk.context.arena, size)
        cdef uint32_t index = desk.waiting.count, origin = starts_text * char_size(text[0])
        memcpy(copy, text, size)
        desk.waiting_counts[index] = count
        desk.waiting_bytes += size
        add_piece(&desk.waiting, &desk.context.arena)[0] = Piece(
            copy, NULL, size, index, NO_TOKEN, origin, not starts_text
        )
        if index + 1 == WAITING_CHUNKS or desk.waiting_bytes > WAITING_BYTES:
            self.flush(desk)
        return 0

    cdef int pass_key_on(self, Desk* desk, const Key* key, uint64_t count) except -1 nogil:
        cdef uint8_t last = key.tail >> 56
        if count:
            self.pass_on(desk, <const uint8_t*>key, last & SHORT_CHUNK, last >= STARTS_TEXT, count)
        return 0

    cdef int admit(self, Desk* desk, Bucket* bucket, const Key* key) except -1 nogil:
        """Give a key the place of the rarest in its bucket."""
        cdef size_t way = bucket.counts[1] < bucket.counts[0]
        way = 2 if bucket.counts[2] < bucket.counts[way] else way
        self.pass_key_on(desk, &bucket.keys[way], bucket.counts[way])
        bucket.keys[way], bucket.counts[way] = key[0], 1
        return 0

    cdef inline int count_chunks(
        self, Desk* desk, const uint8_t* text, uint32_t* cuts, uint8_t* flags, size_t count
    ) except -1 nogil:
        """Count up to KEYS_AT_ONCE chunks, whose `flags` are STARTS_TEXT or zero."""
        cdef Key[KEYS_AT_ONCE] keys
        cdef (Bucket*)[KEYS_AT_ONCE] buckets
        cdef Bucket* bucket
        cdef uint64_t head, tail
        cdef size_t i, size, matches
        for i in range(count):
            size = min(cuts[i + 1] - cuts[i], <uint32_t>SHORT_CHUNK + 1)
            head = load64(text + cuts[i]) & key_masks[size].head
            tail = load64(text + cuts[i] + 8) & key_masks[size].tail | (size | flags[i]) << 56
            keys[i] = Key(head, tail)
            buckets[i] = desk.buckets + bucket_of(head, tail)
            prefetch(buckets[i])
        for i in range(count):
            bucket, head, tail = buckets[i], keys[i].head, keys[i].tail
            # A bit for each way, since a branch on which one it is would be unpredictable.
            matches = (
                (bucket.keys[0].head ^ head | bucket.keys[0].tail ^ tail == 0)
                | (bucket.keys[1].head ^ head | bucket.keys[1].tail ^ tail == 0) << 1
                | (bucket.keys[2].head ^ head | bucket.keys[2].tail ^ tail == 0) << 2
            )
            if matches:
                bucket.counts[matches >> 1] += 1
                if not bucket.counts[matches >> 1]:
                    self.pass_key_on(desk, &keys[i], 1ULL << 32)
            elif cuts[i + 1] - cuts[i] > SHORT_CHUNK:
                self.pass_on(desk, text + cuts[i], cuts[i + 1] - cuts[i], flags[i] != 0, 1)
            else:
                self.admit(desk, bucket, &keys[i])
        return 0

    cdef int count_window(
        self, Desk* desk, const Window* window, const uint64_t* weights
    ) except -1 nogil:
        cdef size_t row, i, size, done = 0, count = window.chunk_count
        cdef uint32_t* cuts = window.cuts
        cdef uint8_t* flags = <uint8_t*>arena_take(&desk.window_arena, count + 1)
        memset(flags, 0, count)
        for row in range(<size_t>window.continues, window.row_count):
            flags[window.row_chunks[row]] = STARTS_TEXT
        if weights:
            for row in range(window.row_count):
                for i in range(window.row_chunks[row], window.row_chunks[row + 1]):
                    size = cuts[i + 1] - cuts[i]
                    self.pass_on(desk, window.text + cuts[i], size, flags[i] != 0, weights[row])
        else:
            while done < count:
                size = min(count - done, <size_t>KEYS_AT_ONCE)
                self.count_chunks(desk, window.text, cuts + done, flags + done, size)
                done += size
        return account(desk.context, cuts[count])

    cdef int count_texts(
        self, Desk* desk, const Text* texts, size_t count, const uint64_t* weights
    ) except -1 nogil:
        cdef Reader reader = Reader(texts, count, 0, 0, WINDOW_UNITS)
        cdef Window window
        cdef size_t row
        if not desk.buckets:
            desk.buckets = <Bucket*>allocate_table(BUCKETS * sizeof(Bucket))
        while reader.row < count:
            row = reader.row
            read_window(&reader, &window, self.cutter, &desk.window_arena)
            self.count_window(desk, &window, weights + row if weights else NULL)
        return 0

    cdef int empty_table(self, Desk* desk, Desk* owner) except -1 nogil:
        cdef size_t i, way
        for i in range(BUCKETS if owner.buckets else 0):
            for way in range(WAYS):
                self.pass_key_on(desk, &owner.buckets[i].keys[way], owner.buckets[i].counts[way])
        free_table(owner.buckets)
        owner.buckets = NULL
        return 0

    cdef int work(self, size_t worker, Context* context) except -1 nogil:
        cdef Desk* desk = self.desks + worker
        cdef size_t start, end, task = self.take_task()
        desk.context, desk.waiting, desk.waiting_bytes = context, Pieces(NULL, 0, 0), 0
        while task < self.task_count():
            start = task * self.task_size
            end = min(start + self.task_size, self.size)
            if self.source == TABLES:
                self.empty_table(desk, self.desks + task)
            elif self.weights:
                self.count_texts(desk, self.texts + start, end - start, self.weights + start)
            else:
                self.count_texts(desk, self.texts + start, end - start, NULL)
            task = self.take_task()
        return self.flush(desk)

    cdef inline size_t task_count(self) noexcept nogil:
        return (self.size + self.task_size - 1) // self.task_size

    cdef int share_out(self, Source source, size_t size, size_t task_size) except -1:
        self.source, self.size, self.task_size = source, size, task_size
        return self.run(min(self.threads, self.task_count()))

    def add_texts(self, Texts texts not None, weights=None):
        """Count each text once, or as often as its weight says."""
        cdef size_t i, count = texts.count
        self.texts = texts.items
        try:
            if weights is not None:
                self.weights = <uint64_t*>allocate(count, sizeof(uint64_t))
                for i in range(count):
                    self.weights[i] = weights[i]
            self.share_out(TEXTS, count, count // (TASKS_PER_THREAD * self.threads) + 1)
        finally:
            free(self.weights)
            self.texts, self.weights = NULL, NULL

    def finish(self):
        self.share_out(TABLES, self.threads, 1)
        self.words.drop_index()

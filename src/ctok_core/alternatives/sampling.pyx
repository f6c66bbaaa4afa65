"""Random segmentations: Unigram's paths by their probabilities, and BPE with merges dropped.

Each row draws from its own stream of numbers, so results do not depend on the threads.
"""

cimport cython
from libc.stdint cimport int32_t, uint32_t, uint64_t
from libc.stdlib cimport free
from libc.string cimport memcpy

from ctok_core.chance cimport scramble
from ctok_core.engine.driver cimport Driver, Ids, Request
from ctok_core.engine.encoder cimport Encoder
from ctok_core.alternatives.parts cimport read_part
from ctok_core.engine.pool cimport Job, thread_count
from ctok_core.engine.rows cimport Rows, Texts
from ctok_core.engine.workspace cimport Output, room_for
from ctok_core.memory cimport Arena, allocate, arena_free, arena_reset, arena_take, reallocate
from ctok_core.models.bpe cimport BPE, Extras
from ctok_core.models.lattice cimport sample_path
from ctok_core.models.model cimport Model, Word
from ctok_core.models.unigram cimport Unigram
from ctok_core.pieces cimport Context, Piece, Pieces, account
from ctok_core.text cimport Text
from ctok_core.vocabulary cimport NO_TOKEN

from ctok_core.stages.added_tokens import SpecialTokenFound


cdef enum:
    TASK_UNITS = 8 << 10


cdef struct Task:
    size_t first_row, end_row
    Output output


cdef struct Writing:
    # What one thread needs for the row that it is at.
    Output* output
    uint64_t random
    Context scratch  # its arena is reset for each word, while the pieces live on


cdef inline int write_ids(Output* output, Ids ids) except -1 nogil:
    memcpy(room_for(output, ids.count), ids.items, ids.count * sizeof(uint32_t))
    output.count += ids.count
    return 0


cdef inline int write_word(Output* output, const Word* word) except -1 nogil:
    cdef uint32_t* ids = room_for(output, word.count)
    cdef uint32_t i
    for i in range(word.count):
        ids[i] = word.tokens[i].id
    output.count += word.count
    return 0


@cython.final
cdef class SamplingJob(Job):
    cdef Driver driver
    cdef Model model
    cdef Request request
    cdef Texts texts
    cdef Rows rows
    cdef double alpha
    cdef uint64_t seed
    cdef bint is_bpe
    cdef bint retries  # tokenizers' dropout, where a merge anywhere in a word affects all of it
    cdef Task* tasks
    cdef size_t task_count

    def __dealloc__(self):
        cdef size_t i
        for i in range(self.task_count):
            free(self.tasks[i].output.items)
        free(self.tasks)

    cdef int plan(self) except -1:
        cdef size_t row = 0, size
        cdef Task* task
        self.tasks = <Task*>allocate(self.texts.units // TASK_UNITS + 1, sizeof(Task))
        while row < self.texts.count:
            task = self.tasks + self.task_count
            self.task_count += 1
            task.first_row, size = row, 0
            while row < self.texts.count and size < TASK_UNITS:
                size += self.texts.items[row].length
                row += 1
            task.end_row = row
        return 0

    cdef int work(self, size_t worker, Context* context) except -1 nogil:
        cdef size_t row, index = self.take_task()
        cdef Writing writing
        context.special = self.request.special
        writing.scratch = context[0]
        writing.scratch.arena = Arena(NULL, 0, NULL, 0)
        try:
            while index < self.task_count:
                writing.output = &self.tasks[index].output
                for row in range(self.tasks[index].first_row, self.tasks[index].end_row):
                    writing.random = scramble(scramble(self.seed) + row)
                    self.write_row(self.texts.items + row, &writing, context)
                    self.rows.starts[row + 1] = writing.output.count
                index = self.take_task()
        finally:
            arena_free(&writing.scratch.arena)
        return 0

    cdef int write_row(self, const Text* text, Writing* writing, Context* context) except -1 nogil:
        cdef bint may_cut = self.driver.pipeline.has_words or not self.retries
        cdef size_t i, at = 0
        cdef Pieces pieces
        write_ids(writing.output, self.request.before)
        while at < text.length:
            read_part(self.driver, text, &at, may_cut, &pieces, context)
            for i in range(pieces.count):
                arena_reset(&writing.scratch.arena)
                self.write_piece(pieces.items + i, writing)
                account(&writing.scratch, pieces.items[i].size)
        return write_ids(writing.output, self.request.after)

    cdef int write_piece(self, const Piece* piece, Writing* writing) except -1 nogil:
        cdef Word word = Word(piece.text, piece.size, 0, NULL, 0)
        cdef int32_t token = piece.token
        if token == NO_TOKEN and not self.alpha:  # any dropout turns this shortcut off
            token = self.model.whole_word(piece.text, piece.size, &writing.scratch)
        if token != NO_TOKEN:
            return write_ids(writing.output, Ids(<uint32_t*>&token, 1))
        if not self.is_bpe:
            sample_path(<Unigram>self.model, &word, self.alpha, &writing.random, &writing.scratch)
            return write_word(writing.output, &word)
        if self.retries:
            return self.write_merged(&word, writing)

        cdef uint32_t* ends = <uint32_t*>arena_take(&writing.scratch.arena, <size_t>4 * piece.size)
        cdef uint32_t start = 0
        cdef size_t i
        for i in range(self.model.fragment(piece.text, piece.size, ends)):
            word = Word(piece.text + start, ends[i] - start, 0, NULL, 0)
            self.write_merged(&word, writing)
            start = ends[i]
        return 0

    cdef int write_merged(self, Word* word, Writing* writing) except -1 nogil:
        cdef Extras extras = Extras(self.alpha, &writing.random, NULL)
        (<BPE>self.model).start(word, &writing.scratch)
        (<BPE>self.model).merge_with_queue(word, 1, &writing.scratch, &extras)
        if not self.retries:
            (<BPE>self.model).finish(word, &writing.scratch)
        return write_word(writing.output, word)

    cdef int gather(self) except -1:
        cdef size_t i, row, size = 0
        cdef Task* task
        for i in range(self.task_count):
            size += self.tasks[i].output.count
        self.rows.items = <uint32_t*>reallocate(NULL, size, sizeof(uint32_t))
        size = 0
        for i in range(self.task_count):
            task = self.tasks + i
            memcpy(self.rows.items + size, task.output.items, task.output.count * sizeof(uint32_t))
            for row in range(task.first_row, task.end_row):
                self.rows.starts[row + 1] += size
            size += task.output.count
        return 0


def sample_rows(
    Encoder encoder not None,
    Texts texts not None,
    double alpha,
    uint64_t seed,
    bint add_special_tokens,
    special,
    threads,
):
    """Return a random segmentation of each text. The model is Unigram or BPE."""
    cdef SamplingJob job = SamplingJob()
    job.request = encoder.request(add_special_tokens, special)
    job.driver, job.texts, job.rows = encoder._driver, texts, Rows(texts.count)
    job.model, job.alpha, job.seed = job.driver.pipeline.model, alpha, seed
    job.is_bpe = not isinstance(job.model, Unigram)
    job.retries = job.is_bpe and not (<BPE?>job.model).as_sentencepiece
    job.plan()
    try:
        job.run(max(1, min(thread_count(threads), job.task_count)))
    except SpecialTokenFound as error:
        raise encoder._special_token_error(error.args[0], texts) from None
    job.gather()
    return job.rows

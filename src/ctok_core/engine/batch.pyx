"""Shares many texts, or one huge one, among threads, and gathers the results in order.

Each task is encoded into a small buffer. Once all earlier tasks are done its place in the result
is known, and whoever learns that copies it there. So no thread waits, and memory stays close to
the size of the result.
"""

cimport cython
from cpython.ref cimport PyObject
from cpython.sequence cimport PySequence_Fast_ITEMS
from libc.stdint cimport int64_t, uint8_t, uint32_t, uint64_t
from libc.stdlib cimport free, malloc
from libc.string cimport memcpy

from ctok_core.engine.pool cimport Job, lock, unlock
from ctok_core.engine.workspace cimport RECORD, Output
from ctok_core.memory cimport allocate, reallocate
from ctok_core.pieces cimport Context
from ctok_core.primitives cimport prefer_huge_pages
from ctok_core.text cimport most_bytes_per_unit, unit_size


cdef enum:
    SMALLEST_TASK = 8 << 10  # units
    LARGEST_TASK = 128 << 10
    FEWEST_TASKS = 4
    TASKS_PER_THREAD = 16
    ROW_COST = 16  # in units
    UNITS_PER_KEY = 128  # most text brings the cache a new key more often than this


cdef struct Task:
    size_t first_row, row_count
    Text part  # of its one row, if it has only a part
    bint continues, unfinished
    bint done
    Output output
    size_t place  # in the result


@cython.final
cdef class BatchJob(Job):
    cdef Driver driver
    cdef Request request  # a copy: at exit, a daemon caller's stack can go before the workers do
    cdef const Text* texts
    cdef Rows rows
    cdef tuple workspaces
    cdef PyObject** spaces
    cdef Task* tasks
    cdef size_t task_count
    cdef size_t capacity  # of rows.items

    cdef uint64_t guard  # for the rest
    cdef size_t placed_count, placed_size
    cdef Output* spare_outputs
    cdef size_t spare_count

    def __dealloc__(self):
        cdef size_t i
        for i in range(self.task_count):
            free(self.tasks[i].output.items)
        for i in range(self.spare_count):
            free(self.spare_outputs[i].items)
        free(self.tasks)
        free(self.spare_outputs)

    cdef int plan(self, size_t units, size_t threads) except -1:
        cdef size_t cost = units + ROW_COST * self.rows.count, row = 0, size
        cdef size_t smallest = min(cost // FEWEST_TASKS + 1, <size_t>SMALLEST_TASK)
        cdef size_t target = min(max(cost // (TASKS_PER_THREAD * threads), smallest), LARGEST_TASK)
        cdef size_t most_tasks = 3 * (cost // target) + 2
        cdef bint divides = may_divide(self.driver, &self.request)
        cdef Task* task
        self.tasks = <Task*>allocate(most_tasks, sizeof(Task))
        self.spare_outputs = <Output*>allocate(most_tasks, sizeof(Output))
        while row < self.rows.count:
            if divides and self.texts[row].length > 2 * target:
                self.divide(row, target)
                row += 1
                continue
            task = self.add_task(row)
            size = self.texts[row].length + ROW_COST
            row += 1
            while row < self.rows.count and size < target and self.texts[row].length <= 2 * target:
                size += self.texts[row].length + ROW_COST
                row += 1
            task.row_count = row - task.first_row
        return 0

    cdef Task* add_task(self, size_t row) noexcept:
        cdef Task* task = self.tasks + self.task_count
        task.first_row, task.row_count = row, 1
        self.task_count += 1
        return task

    cdef void divide(self, size_t row, size_t target) noexcept:
        cdef const Text* text = self.texts + row
        cdef size_t start = 0, end, width = unit_size(text)
        cdef Task* task
        while start < text.length:
            end = self.driver.cutter.cut_from(text, start + target)
            task = self.add_task(row)
            task.part = Text(<const uint8_t*>text.data + start * width, end - start, text.form)
            task.continues, task.unfinished = start > 0, end < text.length
            start = end

    cdef void reserve(self) noexcept:
        """Take address space for a token a byte. Only the pages that are written cost memory."""
        cdef size_t row, capacity = self.rows.count * (
            self.request.before.count + self.request.after.count + 1
        )
        cdef size_t size, limit = self.request.limit or <size_t>-1
        for row in range(self.rows.count):
            size = self.texts[row].length * most_bytes_per_unit(self.texts + row)
            capacity += min(size, limit) * (RECORD if self.request.aligned else 1)
        while capacity and not self.rows.items:
            self.rows.items = <uint32_t*>malloc(capacity * sizeof(uint32_t))
            self.capacity = capacity if self.rows.items else 0
            capacity //= 2
        if self.capacity >= 1 << 21:
            prefer_huge_pages(self.rows.items, self.capacity * sizeof(uint32_t))

    cdef int work(self, size_t worker, Context* context) except -1 nogil:
        cdef PyObject* space = self.spaces[worker]
        cdef Output* output = &(<Workspace>space).output
        cdef size_t index = self.take_task()
        (<Workspace>space).context.cancelled = context.cancelled
        (<Workspace>space).context.handles_signals = context.handles_signals
        while index < self.task_count:
            self.encode(<Workspace>space, self.tasks + index)
            self.hand_in(self.tasks + index, output)
            index = self.take_task()
        return 0

    cdef int encode(self, Workspace space, const Task* task) except -1 nogil:
        cdef Request request = self.request
        cdef const Text* texts = &task.part if task.part.data else self.texts + task.first_row
        cdef int64_t unused_end = 0
        cdef int64_t* ends = self.rows.starts + task.first_row + 1
        request.continues = task.continues
        if task.continues:
            request.before.count = 0
        if task.unfinished:
            request.after.count, ends = 0, &unused_end
        return self.driver.encode(space, &request, texts, task.row_count, ends)

    cdef void hand_in(self, Task* task, Output* output) noexcept nogil:
        """Take a finished task's output, copy what now has its place, and leave an empty output."""
        cdef size_t first, end, i
        task.output = output[0]
        output[0] = Output(NULL, 0, 0, 0)
        lock(&self.guard)
        task.done = True
        first = self.placed_count
        end = self.place_done_tasks()
        unlock(&self.guard)
        for i in range(first, end):
            self.copy(self.tasks + i)
        lock(&self.guard)
        for i in range(first, end):
            self.spare_outputs[self.spare_count] = self.tasks[i].output
            self.spare_count += 1
            self.tasks[i].output.items = NULL
        if self.spare_count:
            self.spare_count -= 1
            output[0] = self.spare_outputs[self.spare_count]
            output.count = output.discarded = 0
        unlock(&self.guard)

    cdef size_t place_done_tasks(self) noexcept nogil:
        cdef Task* task
        while self.placed_count < self.task_count:
            task = self.tasks + self.placed_count
            if (
                not task.done
                or (task.output.count and self.placed_size + task.output.count > self.capacity)
            ):
                break
            task.place = self.placed_size
            self.placed_size += task.output.count + task.output.discarded
            self.placed_count += 1
        return self.placed_count

    cdef void copy(self, const Task* task) noexcept nogil:
        cdef int64_t* starts = self.rows.starts
        cdef size_t row
        cdef size_t size = task.output.count * sizeof(uint32_t)
        if size:
            memcpy(self.rows.items + task.place, task.output.items, size)
        for row in range(task.first_row, task.first_row + task.row_count - task.unfinished):
            starts[row + 1] += task.place

    cdef int finish(self) except -1:
        """Give the result its exact size, and copy the tasks that did not fit the reservation."""
        cdef size_t i, first = self.placed_count
        self.capacity = self.placed_size
        for i in range(first, self.task_count):
            self.capacity += self.tasks[i].output.count
        self.rows.items = <uint32_t*>reallocate(self.rows.items, self.capacity, sizeof(uint32_t))
        for i in range(first, self.place_done_tasks()):
            self.copy(self.tasks + i)
        return 0


cdef Rows encode_shared(
    Driver driver,
    Workspace space,
    const Request* request,
    const Text* texts,
    size_t count,
    size_t units,
    size_t threads,
):
    """Encode texts that have `units` in all. The calling thread uses `space`."""
    cdef BatchJob job = BatchJob()
    job.driver, job.request, job.texts, job.rows = driver, request[0], texts, Rows(count)
    job.plan(units, threads)
    driver.cache.expect(units // UNITS_PER_KEY)
    threads = max(1, min(threads, job.task_count, max(2 * units // SHARED_UNITS, <size_t>2)))
    if space.partner is None:
        space.partner = Workspace()
    job.workspaces = (space, space.partner, *[Workspace() for _ in range(2, threads)])
    job.spaces = PySequence_Fast_ITEMS(job.workspaces)
    if not request.only_count:
        job.reserve()
    try:
        job.run(threads)
    finally:
        space.context.cancelled = NULL
        space.partner.shrink()
    if not request.only_count:
        job.finish()
    return job.rows

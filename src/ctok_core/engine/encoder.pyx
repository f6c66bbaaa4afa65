"""The calls that Python makes: compiled methods, since for a short text the call is the cost."""

from array import array

from cpython.time cimport perf_counter_ns
from libc.stdint cimport UINT32_MAX, int64_t, uint32_t
from libc.string cimport memcpy

from ctok_core.engine.batch cimport SHARED_UNITS, encode_shared, may_divide
from ctok_core.engine.cache cimport footprint
from ctok_core.engine.driver cimport Ids
from ctok_core.engine.pace cimport TIMED_UNITS, is_worth_sharing, note_call
from ctok_core.engine.pool cimport thread_count
from ctok_core.ints cimport id_list
from ctok_core.memory cimport CACHE_LINE, reallocate
from ctok_core.pieces cimport ERROR, MATCH, TEXT, Special
from ctok_core.primitives cimport atomic_store, atomic_swap_if, prefetch
from ctok_core.text cimport Text, view_str

from ctok_core.stages.added_tokens import SpecialTokenFound


cdef enum:
    # Getting the GIL back can take milliseconds, so work of a few microseconds keeps it.
    UNITS_WITH_GIL = 2048
    FETCHED_LINES = 8  # a fixed number, since a mispredicted loop costs more than a needless fetch


cpdef Special special_mode(object special) except *:
    if special == "match":
        return MATCH
    if special == "text":
        return TEXT
    if special == "error":
        return ERROR
    raise ValueError(f"special is {special!r}; it must be 'match', 'text' or 'error'")


cdef Ids ids_in(bytes packed):
    return Ids(<const uint32_t*><const char*>packed, len(packed) // sizeof(uint32_t))


cdef inline void fetch_with_neighbour(const Text* text) noexcept nogil:
    """Python packs small strs in the order of their making, so a loop soon wants the next one."""
    cdef size_t line
    for line in range(FETCHED_LINES):
        prefetch(<const char*>text.data + line * CACHE_LINE)


cdef class Encoder:
    """The compiled base of ctok.Tokenizer."""

    def _start(self, Driver driver not None, size_t size, before, after, special):
        """Take a driver of ids below `size`, and the ids around a single text."""
        if self._driver is not None:
            raise TypeError("a tokenizer is immutable; make a new one")
        thread_count(None)  # a bad CTOK_THREADS fails now, and not at whichever call first shares
        self.id_limit = size
        self.before, self.after = array("I", before).tobytes(), array("I", after).tobytes()
        self.default_request.special = special_mode(special)
        self.default_request.before = ids_in(self.before)
        self.default_request.after = ids_in(self.after)
        self.space = Workspace()
        self._driver = driver

    cdef Request request(self, bint add_special_tokens, object special) except *:
        cdef Request request = self.default_request
        if self._driver is None:
            raise TypeError("the tokenizer was never initialised")
        if special is not None:
            request.special = special_mode(special)
        if not add_special_tokens:
            request.before.count = request.after.count = 0
        return request

    cdef Workspace borrow(self):
        return self.space if atomic_swap_if(&self.space_in_use, 0, 1) else Workspace()

    cdef void give_back(self, Workspace space) noexcept:
        if space is self.space:
            space.shrink()
            atomic_store(&self.space_in_use, 0)

    cdef Rows run(
        self,
        Workspace space,
        const Request* request,
        const Text* texts,
        size_t count,
        size_t units,
        object threads,
        int64_t* ends,
    ):
        """Return what several threads made of the texts, or else fill `space` and `ends`."""
        cdef Rows rows = None
        if units < TIMED_UNITS:
            self._driver.encode(space, request, texts, count, ends)
            return None
        if units >= SHARED_UNITS:
            return encode_shared(
                self._driver, space, request, texts, count, units, thread_count(threads)
            )
        cdef int64_t started = perf_counter_ns()
        cdef size_t memory_before = footprint(space.table)
        cdef bint was_helped = space.partner is not None
        if (
            is_worth_sharing(&space.pace, units)
            and (count > 1 or may_divide(self._driver, request))
            and thread_count(threads) > 1
        ):
            rows = encode_shared(self._driver, space, request, texts, count, units, 2)
        elif units <= UNITS_WITH_GIL:
            self._driver.encode(space, request, texts, count, ends)
        else:
            with nogil:
                self._driver.encode(space, request, texts, count, ends)
        # Starting a thread or growing the cache says nothing about later calls.
        if (rows is None or was_helped) and footprint(space.table) == memory_before:
            note_call(&space.pace, units, perf_counter_ns() - started, rows is not None)
        return rows

    cdef object encode_one(self, object text, const Request* request, IdObjects objects=None):
        """Return a text's ids, or their `objects`, or only their number if the request says so."""
        if not isinstance(text, str):
            raise TypeError(
                f"the text is {type(text).__name__}, not str; for several texts use encode_batch"
            )
        cdef Text view = view_str(<str>text)
        if not view.length + request.before.count + request.after.count:
            return 0 if request.only_count else []
        fetch_with_neighbour(&view)
        cdef Workspace space = self.borrow()
        cdef const uint32_t* ids
        cdef int64_t count = 0
        cdef Rows rows
        try:
            rows = self.run(space, request, &view, 1, view.length, None, &count)
            if rows is None:
                ids = space.output.items
            else:
                ids, count = rows.items, rows.starts[1]
            if request.only_count:
                return count
            return id_list(ids, count) if objects is None else objects.list_of(ids, count)
        except SpecialTokenFound as error:
            raise self._special_token_error(error.args[0], [text]) from None
        finally:
            self.give_back(space)

    cdef Rows encode_many(self, Texts texts, const Request* request, object threads):
        cdef size_t i
        for i in range(texts.count if request.aligned else 0):
            if texts.items[i].length > UINT32_MAX:
                raise ValueError(f"text {i} is too long for offsets, which end at {UINT32_MAX:,}")
        if threads is not None:
            thread_count(threads)  # a bad value is an error whatever the size
        cdef Rows shared, rows = Rows(texts.count)
        cdef Workspace space = self.borrow()
        try:
            shared = self.run(
                space, request, texts.items, texts.count, texts.units, threads, rows.starts + 1
            )
            if shared is not None:
                return shared
            rows.items = <uint32_t*>reallocate(NULL, space.output.count, sizeof(uint32_t))
            if space.output.count:
                memcpy(rows.items, space.output.items, space.output.count * sizeof(uint32_t))
            return rows
        except SpecialTokenFound as error:
            raise self._special_token_error(error.args[0], texts) from None
        finally:
            self.give_back(space)

    def encode(self, text, pair=None, *, bint add_special_tokens=True, special=None):
        """Return the ids of a text, or of a pair of texts.

        `add_special_tokens` applies the model's template. `special` says what the spelling of a
        special token becomes: "match" its id, "text" ordinary tokens, "error" a ValueError.
        """
        cdef Request request = self.request(add_special_tokens and pair is None, special)
        ids = self.encode_one(text, &request)
        if pair is None:
            return ids
        return self._join_pair(ids, self.encode_one(pair, &request), add_special_tokens)

    def count(self, text, *, bint add_special_tokens=True, special=None):
        """Return `len(encode(text))`, without building the list."""
        cdef Request request = self.request(add_special_tokens, special)
        request.only_count = True
        return self.encode_one(text, &request)

    def _count_all(self, Texts texts not None, bint add_special_tokens, special):
        cdef Request request = self.request(add_special_tokens, special)
        request.only_count = True
        cdef Rows rows = self.encode_many(texts, &request, None)
        return rows.starts[rows.count]

    def _encode_rows(self, Texts texts not None, bint add_special_tokens, special, threads):
        cdef Request request = self.request(add_special_tokens, special)
        return self.encode_many(texts, &request, threads)

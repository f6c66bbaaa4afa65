"""The interface of every decoder: reading and checking ids, whole texts, and streams."""

from operator import index
from os.path import commonprefix

import numpy as np

cimport cython
from cpython.buffer cimport PyBUF_SIMPLE, PyBuffer_Release, PyObject_GetBuffer
from cpython.object cimport PyObject
from cpython.sequence cimport PySequence_Fast_GET_SIZE, PySequence_Fast_ITEMS
from libc.stdint cimport int64_t, uint64_t
from libc.string cimport memcpy

from ctok_core.decoding.output cimport (
    append,
    close_buffer,
    open_buffer,
    repair,
    reserve,
    to_str,
)
from ctok_core.primitives cimport prefetch, small_int


cdef enum:
    LOOK_AHEAD = 48
    LONG_CALL = 1 << 16  # ids, from which other threads may run meanwhile


cdef int refuse_id(object token, size_t position, uint32_t size) except -1:
    cause = "no token has it" if 0 <= token < size else f"ids run from 0 to {<int64_t>size - 1}"
    raise ValueError(f"the id {token} at position {position} is not in the vocabulary: {cause}")


cdef uint32_t read_id(object item, size_t position, uint32_t size) except? 0xFFFFFFFF:
    if small_int(<PyObject*>item) < size:
        return small_int(<PyObject*>item)
    if type(item) is not int:
        try:
            token = None if isinstance(item, bool) else index(item)
        except TypeError:
            token = None
        if token is None:
            batch = isinstance(item, (list, tuple)) or getattr(item, "ndim", 0)
            raise TypeError(
                f"the id at position {position} must be an integer, not {type(item).__name__}"
                + ("; decode several rows with decode_batch" if batch else "")
            )
        item = token
    if not 0 <= item < size:
        refuse_id(item, position, size)
    return item


cdef bint read_plain_ints(object ids, size_t size, Buffer* out) except -1:
    """Read a list or tuple in place, unless it holds anything but ints below `size`."""
    cdef size_t i, count, token
    cdef PyObject** items
    cdef uint32_t* tokens
    with cython.critical_section(ids):  # No Python code runs here, so the items stay put.
        count, items = PySequence_Fast_GET_SIZE(ids), PySequence_Fast_ITEMS(ids)
        tokens = <uint32_t*>reserve(out, count * sizeof(uint32_t))
        for i in range(count):
            if i + LOOK_AHEAD < count:
                prefetch(items[i + LOOK_AHEAD])
                prefetch(items + i + 8 * LOOK_AHEAD)
            token = small_int(items[i])
            if token >= size:
                return False
            tokens[i] = token
    out.size = count * sizeof(uint32_t)
    return True


cdef object as_array(object ids):
    """Return a tensor or another library's array as NumPy's, and anything else as it is."""
    if hasattr(ids, "detach"):
        ids = ids.detach().cpu()
    return np.asarray(ids) if hasattr(ids, "__array__") else ids


cdef int read_array(object ids, uint32_t size, Buffer* out) except -1:
    cdef Py_buffer view
    cdef size_t i, count = ids.size
    if ids.ndim != 1:
        raise TypeError(
            f"ids must have one dimension, not the shape {ids.shape}"
            + ("; decode several rows with decode_batch" if ids.ndim == 2 else "")
        )
    if count and ids.dtype.kind not in "iu":
        raise TypeError(f"ids must be integers, not {ids.dtype}")
    cdef uint32_t* tokens = <uint32_t*>reserve(out, count * sizeof(uint32_t))
    cdef uint64_t token = 0
    PyObject_GetBuffer(np.ascontiguousarray(ids, np.int64), &view, PyBUF_SIMPLE)
    try:
        for i in range(count):
            memcpy(&token, <const uint8_t*>view.buf + 8 * i, 8)
            if token >= size:
                refuse_id(ids[i], i, size)
            tokens[i] = token
    finally:
        PyBuffer_Release(&view)
    out.size = count * sizeof(uint32_t)
    return 0


cdef int read_ids(object ids, uint32_t size, Buffer* out) except -1:
    """Fill an empty buffer with ids below `size`, as uint32."""
    cdef uint32_t token
    if type(ids) is not list and type(ids) is not tuple:
        ids = ids if type(ids) is np.ndarray else as_array(ids)
        if type(ids) is np.ndarray and not ids.dtype.hasobject:
            return read_array(ids, size, out)
        ids = tuple(iterate(ids, "ids must be a sequence of integers"))
    if read_plain_ints(ids, size, out):
        return 0
    for item in tuple(ids):
        token = read_id(item, out.size // sizeof(uint32_t), size)
        append(out, &token, sizeof(uint32_t))
    return 0


cdef object iterate(object items, str demand):
    if not isinstance(items, (str, bytes)):
        try:
            return iter(items)
        except TypeError:
            pass
    raise TypeError(f"{demand}, not {type(items).__name__}")


cdef list decode_matrix(Decoder decoder, object matrix, bint skip_special):
    """Read all rows at once, since a view of each costs more than decoding it."""
    cdef Buffer tokens, out
    cdef size_t row, count = matrix.shape[0], width = matrix.shape[1]
    cdef const uint32_t* ids
    cdef list texts = []
    open_buffer(&tokens)
    open_buffer(&out)
    try:
        read_array(matrix.reshape(-1), decoder.tokens.size, &tokens)
        for row in range(count):
            ids, out.size = <uint32_t*>tokens.data + row * width, 0
            decoder.write(ids, width, skip_special, False, &out)
            texts.append(to_str(&out, decoder.repairs_each_byte))
    finally:
        close_buffer(&tokens)
        close_buffer(&out)
    return texts


cdef class Decoder:
    """Turns ids into text. It is immutable, so threads can share it."""

    def __cinit__(self, Vocabulary tokens not None, *args, **options):
        self.tokens = tokens

    cdef int write(
        self, const uint32_t* ids, size_t count, bint skip_special, bint raw, Buffer* out
    ) except -1 nogil:
        """Fill an empty buffer. Unless `raw`, invalid bytes may be swapped for other such."""
        raise NotImplementedError

    cdef Stream new_stream(self, bint skip_special):
        raise NotImplementedError

    cdef int check(self, const uint32_t* ids, size_t count, size_t position) except -1 nogil:
        """Refuse the first id without a token, counting from `position`."""
        cdef size_t i
        for i in range(count):
            if not self.tokens.has(ids[i]):
                with gil:
                    refuse_id(ids[i], position + i, self.tokens.size)
        return 0

    cdef object run(self, object ids, bint skip_special, bint raw):
        cdef Buffer tokens, out
        cdef size_t count
        open_buffer(&tokens)
        open_buffer(&out)
        try:
            read_ids(ids, self.tokens.size, &tokens)
            count = tokens.size // sizeof(uint32_t)
            if count < LONG_CALL:
                self.write(<uint32_t*>tokens.data, count, skip_special, raw, &out)
            else:
                with nogil:
                    self.write(<uint32_t*>tokens.data, count, skip_special, raw, &out)
            if raw:
                return out.data[:out.size]
            return to_str(&out, self.repairs_each_byte)
        finally:
            close_buffer(&tokens)
            close_buffer(&out)

    cdef Py_ssize_t decode_into(
        self, const uint32_t* ids, size_t count, bint skip_special, uint8_t* out, size_t capacity
    ) except -1 nogil:
        """Return the size of the text as valid UTF-8, and write it to `out` if it fits."""
        cdef Buffer text
        open_buffer(&text)
        try:
            self.write(ids, count, skip_special, False, &text)
            repair(&text, self.repairs_each_byte)
            if 0 < text.size <= capacity:
                memcpy(out, text.data, text.size)
        finally:
            close_buffer(&text)
        return text.size

    def decode(self, ids, bint skip_special_tokens=False):
        """Return the text of these ids, with U+FFFD for bytes that are not valid UTF-8."""
        return self.run(ids, skip_special_tokens, False)

    def decode_bytes(self, ids, bint skip_special_tokens=False):
        """Return the bytes of these ids, valid UTF-8 or not."""
        return self.run(ids, skip_special_tokens, True)

    def decode_batch(self, rows, bint skip_special_tokens=False):
        """Return the text of each row of ids."""
        cdef list texts = []
        rows = as_array(rows)
        if type(rows) is np.ndarray and rows.ndim == 2 and rows.dtype.kind in "iu":
            try:
                return decode_matrix(self, rows, skip_special_tokens)
            except ValueError:
                pass  # It is raised again below, with its row.
        for ids in iterate(rows, "rows must be a sequence of sequences of ids"):
            try:
                texts.append(self.run(ids, skip_special_tokens, False))
            except TypeError as error:
                raise TypeError(f"row {len(texts)}: {error}") from error
            except ValueError as error:
                raise ValueError(f"row {len(texts)}: {error}") from error
        return texts

    def stream(self, prompt=(), bint skip_special_tokens=False):
        """Return a stream that decodes the ids after `prompt` one at a time."""
        cdef Stream stream = self.new_stream(skip_special_tokens)
        if hasattr(prompt, "__next__"):  # It is read twice.
            prompt = tuple(prompt)
        cdef str whole = self.run(prompt, skip_special_tokens, False)
        cdef str settled = stream.feed(prompt, False)
        if stream.position:
            stream.prompt_text = whole[len(settled):] or None
        return stream


cdef class Stream:
    """Decodes ids as they arrive. The texts that it returns add up to the whole."""

    def __cinit__(self, Decoder decoder not None, *args):
        self.decoder = decoder

    cdef str advance(self, const uint32_t* ids, size_t count, bint final):
        """Take checked ids, and return the text that no later id can change, or if `final` all."""
        raise NotImplementedError

    cdef str without_prompt(self, str text):
        if self.prompt_text is None:
            return text
        cdef Py_ssize_t shared = len(commonprefix([text, self.prompt_text]))
        self.prompt_text = self.prompt_text[shared:] or None if shared == len(text) else None
        return text[shared:]

    @cython.critical_section
    def step(self, id):
        """Return the text that this id completes, which may be empty."""
        cdef uint32_t token = read_id(id, self.position, self.decoder.tokens.size)
        self.decoder.check(&token, 1, self.position)
        self.position += 1
        return self.without_prompt(self.advance(&token, 1, False))

    @cython.critical_section
    def feed(self, ids, bint final):
        """Return the text that these ids complete, and if `final` whatever still waits."""
        cdef Buffer tokens
        cdef size_t count
        open_buffer(&tokens)
        try:
            read_ids(ids, self.decoder.tokens.size, &tokens)
            count = tokens.size // sizeof(uint32_t)
            self.decoder.check(<uint32_t*>tokens.data, count, self.position)
            self.position += count
            return self.without_prompt(self.advance(<uint32_t*>tokens.data, count, final))
        finally:
            close_buffer(&tokens)

    def flush(self):
        """Return whatever still waits, with U+FFFD for an unfinished character."""
        return self.feed((), True)


@cython.final
cdef class StagedDecoder(Decoder):
    """Hands the ids to Python code, for decoders whose rules act across tokens.

    `start(skip_special_tokens)` returns a function that behaves as Stream.feed.
    """

    cdef object start

    def __cinit__(self, tokens, start):
        self.start = start

    cdef int write(
        self, const uint32_t* ids, size_t count, bint skip_special, bint raw, Buffer* out
    ) except -1 nogil:
        self.check(ids, count, 0)
        with gil:
            append_str(out, self.start(skip_special)(to_list(ids, count), True))
        return 0

    cdef Stream new_stream(self, bint skip_special):
        return StagedStream(self, self.start(skip_special))


@cython.final
cdef class StagedStream(Stream):
    cdef object stages

    def __cinit__(self, decoder, stages):
        self.stages = stages

    cdef str advance(self, const uint32_t* ids, size_t count, bint final):
        return self.stages(to_list(ids, count), final)


cdef list to_list(const uint32_t* ids, size_t count):
    return [token for token in ids[:count]]


cdef int append_str(Buffer* out, str text) except -1:
    cdef bytes utf8 = text.encode()
    return append(out, <const char*>utf8, len(utf8))

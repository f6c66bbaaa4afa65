"""Encodes texts on the calling thread, straight to the integer type of a corpus file."""

from array import array

cimport cython
from cpython.bytes cimport PyBytes_FromStringAndSize
from libc.stdint cimport int64_t, uint8_t, uint16_t, uint32_t, uint64_t

from ctok_core.engine.driver cimport Ids, Request
from ctok_core.engine.encoder cimport Encoder
from ctok_core.engine.rows cimport Texts
from ctok_core.engine.workspace cimport Workspace


ctypedef fused Id:
    uint8_t
    uint16_t
    uint32_t
    uint64_t


cdef void convert(const uint32_t* ids, size_t count, Id* out) noexcept nogil:
    cdef size_t i
    for i in range(count):
        out[i] = <Id>ids[i]


@cython.final
cdef class Packer:
    """Writes ids of `width` bytes, and `eos` after each text unless the template ends with it."""

    cdef Encoder encoder
    cdef Request request
    cdef bytes after
    cdef size_t width
    cdef list idle_spaces

    def __cinit__(self, Encoder encoder not None, bint add_special_tokens, special, eos, width):
        self.encoder, self.width, self.idle_spaces = encoder, width, []
        self.request = encoder.request(add_special_tokens, special)
        if width not in (1, 2, 4, 8) or encoder.id_limit > 256**width:
            raise ValueError(f"the ids of this vocabulary do not fit in {width} bytes")
        after = array("I", encoder.after if add_special_tokens else b"")
        if eos is not None and eos not in after[len(after) - 1:]:
            after.append(eos)
        self.after = after.tobytes()
        self.request.after = Ids(<const uint32_t*><const char*>self.after, len(after))

    def pack(self, Texts texts not None):
        """Return the bytes of the ids, and those of where each text ends among them, as int64.

        Threads may call this at once.
        """
        cdef Workspace space
        try:
            space = self.idle_spaces.pop()
        except IndexError:
            space = Workspace()
        cdef bytes ends = PyBytes_FromStringAndSize(NULL, texts.count * sizeof(int64_t))
        cdef char* out = ends
        with nogil:
            self.encoder._driver.encode(
                space, &self.request, texts.items, texts.count, <int64_t*>out
            )
        cdef size_t count = space.output.count
        cdef bytes ids = PyBytes_FromStringAndSize(NULL, count * self.width)
        out = ids
        with nogil:
            if self.width == 1:
                convert(space.output.items, count, <uint8_t*>out)
            elif self.width == 2:
                convert(space.output.items, count, <uint16_t*>out)
            elif self.width == 4:
                convert(space.output.items, count, <uint32_t*>out)
            else:
                convert(space.output.items, count, <uint64_t*>out)
            space.shrink()
        self.idle_spaces.append(space)
        return ids, ends

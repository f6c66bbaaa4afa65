"""The few tokens that a batch uses, so that its encodings pickle without their vocabulary."""

from array import array

cimport cython
from cpython.bytearray cimport PyByteArray_AS_STRING
from libc.stdint cimport uint8_t, uint32_t, uint64_t

from ctok_core.decoding.output cimport Buffer, append, close_buffer, open_buffer
from ctok_core.vocabulary cimport Vocabulary


cdef uint8_t END = 0xFF  # never part of UTF-8


@cython.final
cdef class Spellings:
    """Maps an id to its token or None. Most are never called, so they unpack only then."""

    cdef bytes ids, text
    cdef dict unpacked

    def __cinit__(self, bytes ids not None, bytes text not None):
        self.ids, self.text = ids, text

    def __reduce__(self):
        return Spellings, (self.ids, self.text)

    def __call__(self, id):
        if self.unpacked is None:
            tokens = map(bytes.decode, self.text.split(bytes([END])))
            self.unpacked = dict(zip(array("I", self.ids), tokens))
        return self.unpacked.get(id)


def spellings_of(Vocabulary vocabulary not None, bytes int64_ids not None):
    cdef bytearray marks = bytearray(vocabulary.size // 8 + 1)
    cdef uint8_t* seen = <uint8_t*>PyByteArray_AS_STRING(marks)
    cdef const uint64_t* given = <const uint64_t*><const char*>int64_ids
    cdef Buffer ids, text
    cdef uint32_t id
    cdef size_t i
    open_buffer(&ids)
    open_buffer(&text)
    try:
        for i in range(len(int64_ids) // sizeof(uint64_t)):
            id = given[i]
            if given[i] >= vocabulary.size or seen[id // 8] >> id % 8 & 1 or not vocabulary.has(id):
                continue
            seen[id // 8] |= 1 << id % 8
            append(&ids, &id, sizeof(uint32_t))
            append(&text, vocabulary.text_of(id), vocabulary.size_of(id))
            append(&text, &END, 1)
        return Spellings(ids.data[:ids.size], text.data[:text.size])
    finally:
        close_buffer(&ids)
        close_buffer(&text)

"""Reads the shapes of input that transformers takes into one list of texts."""

cimport cython
from libc.stdlib cimport free

from ctok_core.memory cimport allocate


cdef object as_sequence(object items):
    if type(items) is list or type(items) is tuple or isinstance(items, str):
        return items
    if isinstance(items, bytes) or not (
        hasattr(items, "__iter__") or hasattr(items, "__getitem__")
    ):
        raise TypeError(f"the text is {type(items).__name__}; pass a str, or several")
    return items.to_pylist() if hasattr(items, "to_pylist") else list(items)


cdef bint is_sequence(object item, bint split_into_words) except -1:
    """Tell what is encoded as one, a str or its words, from several of those."""
    if not split_into_words:
        return isinstance(item, str)
    if isinstance(item, str):
        raise TypeError("is_split_into_words=True takes lists of words, not a str")
    return len(item) == 0 or isinstance(item[0], str)


cdef tuple unzip(object pairs):
    for index, pair in enumerate(pairs):
        if not isinstance(pair, (list, tuple)) or len(pair) != 2:
            raise TypeError(
                f"text {index} is not a pair, though the batch starts with a list or tuple; for"
                " lists of words pass is_split_into_words=True"
            )
    return [pair[0] for pair in pairs], [pair[1] for pair in pairs]


@cython.final
cdef class Samples:
    def __dealloc__(self):
        free(self.word_starts)

    cdef int read(self, first, second, bint split_into_words) except -1:
        first = as_sequence(first)
        self.is_batch = not is_sequence(first, split_into_words)
        if second is not None:
            second = as_sequence(second)
            if is_sequence(second, split_into_words) == self.is_batch:
                raise TypeError("the texts and their pairs must both be single, or both be batches")
        if not self.is_batch:
            first, second = [first], None if second is None else [second]
        elif second is None and len(first) and isinstance(first[0], (list, tuple)):
            if not is_sequence(first[0], split_into_words):
                first, second = unzip(first)
        self.count, self.sequence_count = len(first), 1
        if second is not None:
            if len(second) != self.count:
                raise ValueError(f"{self.count} texts have {len(second)} pairs; pass one for each")
            for index, text in enumerate(() if split_into_words else second):
                if not isinstance(text, str):
                    raise TypeError(f"pair {index} is {type(text).__name__}, not str")
            first, self.sequence_count = (*first, *second), 2
        if split_into_words:
            self.read_words(tuple(first))
        else:
            self.texts = Texts(first)
        if self.first_text(self.count * self.sequence_count) != self.texts.count:
            raise RuntimeError("the texts changed while they were read")
        return 0

    cdef int read_words(self, sequences) except -1:
        cdef list words = []
        cdef size_t index
        cdef size_t most = max(len(sequences), 2 * self.count)
        self.word_starts = <int64_t*>allocate(most + 1, sizeof(int64_t))
        for index, sequence in enumerate(sequences):
            if isinstance(sequence, str):
                raise TypeError(f"text {index % self.count} is a str, not a list of words")
            for word in sequence:
                if not isinstance(word, str):
                    raise TypeError(
                        f"a word of text {index % self.count} is {type(word).__name__}, not str"
                    )
                words.append(word)
            self.word_starts[index + 1] = len(words)
        self.texts = Texts(words)
        return 0

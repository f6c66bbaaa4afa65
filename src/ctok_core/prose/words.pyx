"""Applies word-splitting rules once for each shape of word, instead of once for each word.

The text is read in chunks, which whitespace separates. A *stem* is a stretch of letters and digits
that the rules cannot tell from any other. A chunk that is one stem is a token. Any other chunk is
reduced to its *shape*, with an `x` for each stem: `(Bob's,` and `(e-mail's,` are both `(x's,`.
The rules split the shape, the answer is remembered, and the chunk is cut at the same places.
"""

cimport cython
from cpython.bytes cimport PyBytes_FromStringAndSize
from cpython.mem cimport PyMem_Free, PyMem_Malloc
from libc.stdint cimport uint8_t, uint64_t

from ctok_core.prose.characters cimport (
    Characters,
    Py_UNICODE_ISALPHA,
    Py_UNICODE_ISSPACE,
    Py_UNICODE_TOLOWER,
    Py_UNICODE_TOUPPER,
    PyUnicode_4BYTE_KIND,
    PyUnicode_FromKindAndData,
    PyUnicode_Substring,
    at,
    characters_of,
    checked_text,
    is_space,
    next_space,
    skip_spaces,
)

cdef enum:
    REMEMBERED_SHAPES = 8192
    LONGEST_REMEMBERED_SHAPE = 96
    CONTEXT = 3  # a shape has one character before its chunk and two after
    LONGEST_KEYWORD = 8  # a keyword is packed into 64 bits
    KEYWORD_SLOTS = 256
    OTHER_LETTER = 0xFF

cdef struct Cut:
    Py_ssize_t start
    Py_ssize_t end
    int quote  # which of the quotes the token is, or -1

cdef uint8_t[128] ASCII_FOLDED
for code in range(128):
    ASCII_FOLDED[code] = ord(chr(code).lower()) if chr(code).isalnum() or chr(code) == "_" else 0


cdef inline uint8_t folded(Py_UCS4 character) noexcept:
    """A word character in lower case, `OTHER_LETTER` if that is not ASCII; 0 for the rest."""
    if character < 128:
        return ASCII_FOLDED[character]
    if not Py_UNICODE_ISALPHA(character):
        return 0
    # Through upper case, since a pattern that ignores case takes the dotless i for an i.
    character = Py_UNICODE_TOLOWER(Py_UNICODE_TOUPPER(character))
    return <uint8_t>character if character < 128 else OTHER_LETTER


cdef Py_ssize_t last_word_chunk(Characters text, Py_ssize_t start, Py_ssize_t end) noexcept:
    """Where the last chunk with a word character begins, or `start` if there is none."""
    while end > start and not folded(at(text, end - 1)):
        end -= 1
    while end > start and not is_space(text, end - 1):
        end -= 1
    return end


cdef inline bint has_quote(const Py_UCS4* shape, Py_ssize_t size) noexcept:
    cdef Py_ssize_t index
    for index in range(size):
        if shape[index] in "'\"":
            return True
    return False


@cython.final
cdef class WordScanner:
    """Splits text as `tokenize` would, calling it only for shapes that it has not seen.

    `tokenize(text)` returns a list of tokens, and must keep to these terms:

    - It drops all whitespace and changes nothing else, but for writing double quotes as `quotes`.
    - It sees no further than one whitespace character to each side of a chunk, except in the
      text's ending, which starts at the last chunk with a word character.
    - To a chunk without a straight quote, all whitespace characters are alike.
    - It treats all runs of word characters alike, except `keywords` in any case, runs that
      `telling_suffix` follows, and numbers after a comma or colon.
    - Of single characters between two other runs, it acts on `separators` only.
    """

    cdef object tokenize
    cdef tuple quotes
    cdef dict remembered
    cdef str telling_suffix
    cdef str separators
    cdef uint64_t[KEYWORD_SLOTS] keywords

    def __init__(
        self, tokenize, *, quotes, keywords, str telling_suffix not None, str separators not None
    ):
        cdef uint64_t packed
        self.tokenize = tokenize
        self.quotes = tuple(quotes)
        self.remembered = {}
        self.telling_suffix = telling_suffix
        self.separators = separators
        if len(keywords) >= KEYWORD_SLOTS or any([len(k) > LONGEST_KEYWORD for k in keywords]):
            raise ValueError(
                f"at most {KEYWORD_SLOTS - 1} keywords of {LONGEST_KEYWORD} letters are possible"
            )
        for keyword in keywords:
            packed = int.from_bytes(keyword.lower().encode("ascii"), "big")
            self.keywords[self.keyword_slot(packed)] = packed

    def split(self, text, sentences=None, bint spans=False):
        """The tokens of `text`, or their spans. Each span in `sentences` is split on its own."""
        cdef str exact = checked_text(text)
        cdef list found = []
        cdef Py_ssize_t start, end
        if sentences is None:
            self.split_sentence(exact, 0, len(exact), found, spans)
            return found
        for start, end in sentences:
            if not 0 <= start <= end <= len(exact):
                raise ValueError(f"the span ({start}, {end}) is not within the text")
            self.split_sentence(exact, start, end, found, spans)
        return found

    cdef int split_sentence(
        self, str text, Py_ssize_t start, Py_ssize_t end, list found, bint spans
    ) except -1:
        cdef Characters characters = characters_of(text)
        cdef Py_ssize_t ending = last_word_chunk(characters, start, end)
        cdef Py_ssize_t first = skip_spaces(characters, start, ending)
        cdef Py_ssize_t last
        # Whitespace precedes the ending, so every chunk in this loop has some after it.
        while first < ending:
            last = self.stem_end(characters, first, ending)
            if is_space(characters, last):
                found.append((first, last) if spans else PyUnicode_Substring(text, first, last))
            else:
                last = next_space(characters, last, ending)
                self.split_chunk(text, first, last, first > start, True, found, spans)
            first = skip_spaces(characters, last + 1, ending)
        return self.split_chunk(text, ending, end, ending > start, False, found, spans)

    cdef int split_chunk(
        self,
        str text,
        Py_ssize_t first,
        Py_ssize_t last,
        bint preceded,
        bint followed,
        list found,
        bint spans,
    ) except -1:
        cdef Characters characters = characters_of(text)
        cdef Py_UCS4[LONGEST_REMEMBERED_SHAPE] short_shape
        cdef Py_ssize_t[LONGEST_REMEMBERED_SHAPE] short_origins
        cdef Py_UCS4* shape = short_shape
        cdef Py_ssize_t* origins = short_origins  # where in the text each part of the shape starts
        cdef Py_ssize_t room = last - first + CONTEXT
        cdef Py_ssize_t size, start, end
        cdef bytes packed_cuts
        cdef const Cut* cuts
        cdef Cut cut
        try:
            if room > LONGEST_REMEMBERED_SHAPE:
                shape = <Py_UCS4*>PyMem_Malloc(room * sizeof(Py_UCS4))
                origins = <Py_ssize_t*>PyMem_Malloc(room * sizeof(Py_ssize_t))
                if shape == NULL or origins == NULL:
                    raise MemoryError()
            size = self.write_shape(characters, first - preceded, last, shape, origins)
            if followed:
                # A word stands for the rest, so that the chunk is not taken for the ending.
                # Its token is left out below.
                shape[size] = at(characters, last)
                shape[size + 1] = "x"
            if not has_quote(shape, size):
                # Fewer shapes: only quotes tell one kind of whitespace from another.
                if preceded:
                    shape[0] = " "
                shape[size] = " "
            packed_cuts = self.cuts_of(shape, size + 2 * followed)
            cuts = <const Cut*><const char*>packed_cuts
            for cut in cuts[:len(packed_cuts) // <Py_ssize_t>sizeof(Cut) - followed]:
                start, end = origins[cut.start], origins[cut.end]
                if spans:
                    found.append((start, end))
                elif cut.quote >= 0:
                    found.append(self.quotes[cut.quote])
                else:
                    found.append(PyUnicode_Substring(text, start, end))
        finally:
            if room > LONGEST_REMEMBERED_SHAPE:
                PyMem_Free(shape)
                PyMem_Free(origins)
        return 0

    cdef bytes cuts_of(self, const Py_UCS4* shape, Py_ssize_t size):
        """A `Cut` for each token of the shape, packed together to be quick to fetch."""
        cdef str key = PyUnicode_FromKindAndData(PyUnicode_4BYTE_KIND, shape, size)
        cdef bytes cuts = self.remembered.get(key)
        if cuts is None:
            cuts = self.locate(self.tokenize(key), key)
            if len(self.remembered) >= REMEMBERED_SHAPES:
                self.remembered.clear()
            if size <= LONGEST_REMEMBERED_SHAPE:
                self.remembered[key] = cuts
        return cuts

    cdef bytes locate(self, list tokens, str shape):
        cdef Characters characters = characters_of(shape)
        cdef bytes packed = PyBytes_FromStringAndSize(NULL, len(tokens) * sizeof(Cut))
        cdef Cut* cut = <Cut*><char*>packed
        cdef Py_ssize_t end = 0
        cdef str token
        for token in tokens:
            cut.start = skip_spaces(characters, end, len(shape))
            cut.quote = self.quotes.index(token) if token in self.quotes else -1
            end = cut.start + len(token)
            if cut.start < len(shape) and at(characters, cut.start) == '"':
                end = cut.start + 1
            if not cut.start < end <= len(shape):
                raise ValueError(f"the rules made the token {token!r}, which is not in {shape!r}")
            cut.end = end
            cut += 1
        if skip_spaces(characters, end, len(shape)) < len(shape):
            raise ValueError(f"the rules dropped the end of {shape!r}")
        return packed

    cdef Py_ssize_t write_shape(
        self, Characters text, Py_ssize_t index, Py_ssize_t end, Py_UCS4* shape, Py_ssize_t* origins
    ) noexcept:
        cdef Py_ssize_t size = 0
        cdef Py_ssize_t stem_end
        cdef Py_UCS4 character
        cdef bint in_keyword = False
        while index < end:
            character = at(text, index)
            stem_end = index if in_keyword else self.stem_end(text, index, end)
            origins[size] = index
            if stem_end > index:
                shape[size] = "x"
                if "0" <= character <= "9" and size and shape[size - 1] in ",:":
                    shape[size] = "0"
                index = stem_end
            else:
                shape[size] = character
                in_keyword = folded(character) != 0
                index += 1
            size += 1
        origins[size] = end
        return size

    cdef inline Py_ssize_t stem_end(
        self, Characters text, Py_ssize_t start, Py_ssize_t end
    ) noexcept:
        """The end of the stem at `start`, or `start` if none begins there."""
        cdef Py_ssize_t stem_end = start
        cdef Py_ssize_t index
        cdef uint64_t packed
        cdef uint8_t letter
        while True:
            index, packed = start, 0
            while index < end:
                letter = folded(at(text, index))
                if not letter:
                    break
                packed = packed << 8 | letter
                index += 1
            if index == start:
                return stem_end
            if self.keywords[self.keyword_slot(packed)] and index - start <= LONGEST_KEYWORD:
                return stem_end
            if index == end or Py_UNICODE_ISSPACE(at(text, index)):
                return index
            if self.has_telling_suffix(text, index, end):
                return stem_end
            if index + 1 == end or is_space(text, index + 1) or at(text, index) in self.separators:
                return index
            stem_end, start = index, index + 1

    cdef inline size_t keyword_slot(self, uint64_t packed) noexcept:
        """The slot that holds this keyword, or else an empty one."""
        cdef size_t slot = (packed * 0x9E3779B97F4A7C15ULL >> 56) % KEYWORD_SLOTS
        while self.keywords[slot] and self.keywords[slot] != packed:
            slot = (slot + 1) % KEYWORD_SLOTS
        return slot

    cdef inline bint has_telling_suffix(
        self, Characters text, Py_ssize_t index, Py_ssize_t end
    ) noexcept:
        cdef Py_UCS4 expected
        for expected in self.telling_suffix:
            if index == end or Py_UNICODE_TOLOWER(at(text, index)) != expected:
                return False
            index += 1
        return True

"""Encodes with a vocabulary that is the caller's own list or set, which may change at any time.

Compiling one takes milliseconds, so the last few are kept, each with a tuple of its tokens.
Strings are immutable and the tuple keeps them alive: the same pointers mean the same vocabulary.
"""

cimport cython
from cpython.list cimport PyList_New, PyList_SET_ITEM
from cpython.object cimport PyObject
from cpython.ref cimport Py_INCREF
from cpython.sequence cimport PySequence_Fast_GET_SIZE, PySequence_Fast_ITEMS
from libc.stdint cimport SIZE_MAX, uint32_t
from libc.string cimport memcmp

from ctok_core.models.model cimport Model, Word
from ctok_core.pieces cimport Call, Piece
from ctok_core.text cimport Text, read_whole, unit_at, view_str
from ctok_core.vocabulary cimport Vocabulary

from ctok_core.models.wordpiece import WordPiece


cdef enum:
    KEPT = 8  # vocabularies
    PAGE = 256  # code points

cdef str PREFIX = "##"


cdef bint same_objects(object sequence, tuple snapshot) noexcept:
    cdef size_t size = len(snapshot) * sizeof(PyObject*)
    with cython.critical_section(sequence):
        return PySequence_Fast_GET_SIZE(sequence) == len(snapshot) and (
            not size
            or not memcmp(PySequence_Fast_ITEMS(sequence), PySequence_Fast_ITEMS(snapshot), size)
        )


cdef object compiled(object tokens, type form, list kept):
    """Return `form(tokens)`, from among the `kept` ones if the tokens are the same."""
    cdef tuple snapshot
    if type(tokens) is not list:
        tokens = tuple(tokens)
    for snapshot, result in kept[:]:
        if snapshot is tokens or same_objects(tokens, snapshot):
            return result
    snapshot = tuple(tokens)
    for position, token in enumerate(snapshot):
        if not isinstance(token, str):
            raise TypeError(
                f"item {position} of the vocabulary is {type(token).__name__}, not str"
            )
    result = form(snapshot)
    kept[:] = [(snapshot, result), *kept[:KEPT - 1]]
    return result


@cython.final
@cython.internal
cdef class WordPieces:
    cdef tuple tokens  # by id; the first stands for the unknown token
    cdef Model model
    # These serve instead of a model that would be over the engine's limits.
    cdef frozenset token_set
    cdef Py_ssize_t longest

    def __cinit__(self, tuple tokens):
        self.tokens = ("", *tokens)
        try:
            vocabulary = Vocabulary(self.tokens)
            self.model = WordPiece(vocabulary, prefix=PREFIX, max_chars=SIZE_MAX, unk_id=0)
        except ValueError:
            self.token_set, self.longest = frozenset(tokens), max(map(len, tokens))

    cdef list split(self, const Piece* piece, Call call):
        cdef Word word
        if self.model is None:
            return probe(piece, self.token_set, self.longest)
        word.text, word.size = piece.text, piece.size
        self.model.encode(&word, 1, &call.context)
        if word.tokens[0].id == 0:
            return None
        return [self.tokens[word.tokens[i].id] for i in range(word.count)]


cdef list probe(const Piece* piece, object vocabulary, Py_ssize_t longest):
    """Split a word by asking for each of its substrings, the longest first."""
    cdef str word = piece.text[:piece.size].decode(), token
    cdef Py_ssize_t start = 0, end
    cdef list tokens = []
    while start < len(word):
        for end in range(min(len(word), start + longest), start, -1):
            token = PREFIX + word[start:end] if start else word[:end]
            if token in vocabulary:
                break
        else:
            return None
        tokens.append(token)
        start = end
    return tokens


cdef list kept_word_pieces = []


def split_word(str word not None, vocabulary, bint hashed):
    """Return a word's WordPiece tokens, or None. `hashed` says that `in` is quick."""
    cdef Text text = view_str(word)
    cdef Call call = Call()
    cdef Piece piece
    if not word:
        return []
    read_whole(&text, &piece, &call.context.arena)
    # To see whether a set has changed is to read all of it. A short word has fewer substrings.
    if hashed and text.length * text.length <= 256 + len(vocabulary) // 2:
        return probe(&piece, vocabulary, text.length)
    return (<WordPieces>compiled(vocabulary, WordPieces, kept_word_pieces)).split(&piece, call)


@cython.final
@cython.internal
cdef class CharacterIds:
    cdef list pages  # lists of PAGE ids, up to the highest character

    def __cinit__(self, tuple characters):
        cdef list unknown = [0] * PAGE
        cdef uint32_t code
        self.pages = []
        for number, character in enumerate(characters, 1):
            if len(character) == 1:
                code = ord(character)
                while len(self.pages) <= code // PAGE:
                    self.pages.append(unknown)
                if self.pages[code // PAGE] is unknown:
                    self.pages[code // PAGE] = unknown[:]
                page = self.pages[code // PAGE]
                page[code % PAGE] = page[code % PAGE] or number


cdef list kept_character_ids = []


def character_ids(str text not None, characters):
    """Return each code point's first position among `characters`, counted from 1, or else 0."""
    cdef list pages = (<CharacterIds>compiled(characters, CharacterIds, kept_character_ids)).pages
    cdef Text view = view_str(text)
    cdef list ids = PyList_New(view.length)
    cdef uint32_t code
    cdef size_t i
    for i in range(view.length):
        code = unit_at(&view, i)
        number = (<list>pages[code // PAGE])[code % PAGE] if code // PAGE < len(pages) else 0
        Py_INCREF(number)
        PyList_SET_ITEM(ids, i, number)
    return ids

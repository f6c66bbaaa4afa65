"""Finds the places where a sentence may end, and asks the caller's rules about each."""

cimport cython
from libc.stdint cimport uint8_t

from ctok_core.prose.characters cimport (
    Characters,
    Py_UNICODE_ISALPHA,
    PyUnicode_Substring,
    at,
    characters_of,
    checked_text,
    is_space,
    skip_spaces,
)

cdef enum:
    WINDOW = 64  # how far the rules see to each side, which keeps time linear
    PLANE_SIZE = 0x10000
    FIRST_CJK = 0x2E80
    ORDINARY = 0
    STOP = 1
    LINE_BREAK = 2
    CUE = 3
    PARAGRAPH_SEPARATOR = 0x2029


@cython.final
cdef class StopScanner:
    """Cuts text at blank lines, and after those `stops` that the rules accept.

    The pattern `ending`, matched at a stop, takes all the punctuation that would close the
    sentence with it. The pattern `final_item`, matched at the first of a run of `cues`, takes the
    rest of something that ends a sentence without any stop.
    """

    cdef object match_ending
    cdef object match_final_item
    cdef uint8_t[PLANE_SIZE] roles

    def __init__(self, str stops not None, ending, str cues not None, final_item):
        self.match_ending = ending.match
        self.match_final_item = final_item.match
        for characters, role in (stops, STOP), (cues, CUE), ("\n\r\x85\u2028\u2029", LINE_BREAK):
            for character in characters:
                if ord(character) >= PLANE_SIZE:
                    raise ValueError(f"{character!r} is beyond U+FFFF")
                self.roles[ord(character)] = role

    def split(self, text, ends_sentence, bint spans=False):
        """The sentences of `text` without the whitespace around them, or their spans.

        `ends_sentence(before, ending, after)` decides each case. `before` is the sentence so far
        and `after` starts at the next character that is not whitespace; both are cut to a window.
        """
        cdef str exact = checked_text(text)
        cdef Characters characters = characters_of(exact)
        cdef Py_ssize_t size = len(exact)
        cdef Py_ssize_t start = skip_spaces(characters, 0, size)
        cdef Py_ssize_t index = start
        cdef Py_ssize_t mark, end
        cdef uint8_t role
        cdef list found = []
        while start < size:
            mark = self.next_mark(characters, index, size)
            role = self.roles[at(characters, mark)] if mark < size else LINE_BREAK
            if role == LINE_BREAK:
                end = mark
                while is_space(characters, end - 1):
                    end -= 1
            elif role == STOP:
                end = self.ending_end(exact, mark)
                if end < size and not may_follow_ending(characters, mark, end):
                    index = end
                    continue
            else:
                end = self.final_item_end(exact, mark)
                if end == mark:
                    index = mark + 1
                    continue
            index = skip_spaces(characters, end, size)
            if (
                index == size
                or role == CUE
                or self.has_blank_line(characters, end, index)
                or role == STOP and ends_sentence(
                    PyUnicode_Substring(exact, max(start, mark - WINDOW), mark),
                    PyUnicode_Substring(exact, mark, end),
                    PyUnicode_Substring(exact, index, index + WINDOW),
                )
            ):
                found.append((start, end) if spans else PyUnicode_Substring(exact, start, end))
                start = index
        return found

    cdef inline Py_ssize_t next_mark(
        self, Characters text, Py_ssize_t index, Py_ssize_t size
    ) noexcept:
        """The next stop, cue or line break, or `size`."""
        cdef Py_UCS4 character
        while index < size:
            character = at(text, index)
            if <int>character < PLANE_SIZE and self.roles[character] != ORDINARY:
                break
            index += 1
        return index

    cdef inline Py_ssize_t ending_end(self, str text, Py_ssize_t stop) except -1:
        cdef Characters characters = characters_of(text)
        cdef Py_ssize_t following = skip_spaces(characters, stop + 1, len(text))
        if following == len(text) or Py_UNICODE_ISALPHA(at(characters, following)):
            return stop + 1  # the usual case needs no pattern
        return max(stop + 1, <Py_ssize_t>self.match_ending(text, stop).end())

    cdef inline Py_ssize_t final_item_end(self, str text, Py_ssize_t cue) except -1:
        """The end of the final item that `cue` is in, or `cue` if it is in none."""
        cdef Characters characters = characters_of(text)
        if cue == 0 or at(characters, cue - 1) != at(characters, cue):
            match = self.match_final_item(text, cue)
            if match is not None:
                return match.end()
        return cue

    cdef bint has_blank_line(self, Characters text, Py_ssize_t start, Py_ssize_t end) noexcept:
        """Whether this whitespace, which text follows, ends a paragraph."""
        cdef Py_ssize_t index, breaks = 0
        cdef Py_UCS4 character
        for index in range(start, end):
            character = at(text, index)
            if <int>character == PARAGRAPH_SEPARATOR:
                return True
            if character != "\r" or at(text, index + 1) != "\n":
                breaks += self.roles[character] == LINE_BREAK
        return breaks > 1


cdef inline bint may_follow_ending(Characters text, Py_ssize_t stop, Py_ssize_t end) noexcept:
    """Only Chinese and Japanese start a sentence with no space before it."""
    return (
        is_space(text, end)
        or <int>at(text, stop) >= FIRST_CJK
        or <int>at(text, end) >= FIRST_CJK and at(text, stop) != "."
    )

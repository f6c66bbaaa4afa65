"""Divides a text into slices that each fit a number of tokens.

One alignment of the whole text proposes the cuts. A slice can encode otherwise when it stands
alone, so each is counted again, and shortened until it fits.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator

import numpy as np

from ctok.calls.encoding import Encodings, Span


class Chunker:
    """`count` gives the tokens of a text that stands alone, those of the template too."""

    def __init__(self, text: str, aligned: Encodings, count: Callable[[str], int]) -> None:
        self._text, self._count = text, count
        starts, reached = aligned.offsets[:, 0], np.maximum.accumulate(aligned.offsets[:, 1])
        # A cut follows a token, unless the next has part of the same character or none is left.
        ends = reached[:-1]
        fits = (ends <= starts[1:]) & (ends < reached[1:]) & (ends > 0)
        tokens = np.flatnonzero(fits) + 1
        parts_words = aligned.word_ids[tokens] != aligned.word_ids[tokens - 1]
        # Three columns with a row for each cut, the text's two ends among them.
        self._places = np.concatenate(([0], ends[fits], [len(text)])).data
        self._tokens_before = np.concatenate(([0], tokens, [len(starts)])).data
        self._parts_words = np.concatenate(([True], parts_words, [True])).data

    def spans(self, max_tokens: int, overlap: int) -> Iterator[Span]:
        fixed = self._count("")
        room = max_tokens - fixed
        if room < 1:
            raise ValueError(
                f"max_tokens is {max_tokens}, which leaves no room beside the template's {fixed}"
                " tokens; raise it"
            )
        if not 0 <= overlap < room:
            raise ValueError(
                f"overlap is {overlap}; with this max_tokens it must be from 0 to {room - 1}"
            )
        start = covered = 0
        while covered < len(self._text):
            end = self._end_at_cut(start, covered, room, max_tokens)
            if end is None and start < covered:
                start = covered  # the overlap left no room for anything new
                continue
            covered = end or self._end_inside_token(start, max_tokens)
            yield start, covered
            start = self._next_start(start, covered, overlap) if overlap else covered

    def _end_at_cut(self, start: int, covered: int, room: int, max_tokens: int) -> int | None:
        """Return the end of a slice that fits and goes past `covered`, if there is one."""
        places, tokens_before = self._places, self._tokens_before
        earliest = bisect_right(places, covered)
        last_token = tokens_before[bisect_right(places, start) - 1] + room
        while (cut := bisect_right(tokens_before, last_token) - 1) >= earliest:
            later_half = range(cut, (earliest + cut) // 2 - 1, -1)
            cut = next(filter(self._is_between_words, later_half), cut)
            excess = self._count(self._text[start : places[cut]]) - max_tokens
            if excess <= 0:
                return places[cut]
            last_token = tokens_before[cut] - (excess + 1) // 2
        return None

    def _end_inside_token(self, start: int, max_tokens: int) -> int:
        size = self._places[bisect_right(self._places, start)] - start
        while (count := self._count(self._text[start : start + size])) > max_tokens:
            if size == 1:
                raise ValueError(
                    f"the character {self._text[start]!r} at {start} takes {count} tokens by"
                    f" itself; raise max_tokens from {max_tokens}"
                )
            size //= 2
        return start + size

    def _next_start(self, start: int, end: int, overlap: int) -> int:
        """Return a place after `start` that is at most `overlap` tokens before `end`."""
        places, tokens_before = self._places, self._tokens_before
        last = bisect_left(places, end)
        first = bisect_left(tokens_before, tokens_before[last] - overlap)
        cuts = range(max(first, bisect_right(places, start)), last)
        return places[next(filter(self._is_between_words, cuts), cuts[0])] if cuts else end

    def _is_between_words(self, cut: int) -> bool:
        # A model without a pre-tokenizer takes a whole text for one word.
        return bool(self._parts_words[cut]) or self._text[self._places[cut]].isspace()

"""Encodings as tokenizers gives them, where any row may be asked for anything after the call.

Most callers read only ids, so the texts are kept, and aligned when something needs that.
"""

from collections.abc import Iterator, Sequence
from functools import cached_property
from operator import itemgetter
from typing import Any

import numpy as np

from ctok.calls import encoding
from ctok.tokenizer import Tokenizer
from ctok_core.layout.caller import Frame
from ctok_core.layout.layout import Layout

_Place = tuple[int | None, int | None, int, int]  # a token's sequence, word, end offset and id
_CoveredTexts = dict[int, dict[_Place, str]]  # for each sample


def _snapshot(texts: Any) -> Any:
    """Return nested lists of texts as tuples, which the caller can no longer change."""
    if not isinstance(texts, list | tuple):
        return texts
    return tuple(texts if not texts or isinstance(texts[0], str) else map(_snapshot, texts))


class Rows(Sequence["Encoding"]):
    """The encodings of a call, as they are once pickled: aligned, and without the tokenizer."""

    def __init__(self, aligned: Layout, covered_texts: _CoveredTexts) -> None:
        self.layout = self.aligned = aligned
        self.covered_texts = covered_texts

    def __reduce__(self) -> tuple[Any, ...]:
        return Rows, (self.aligned, self.covered_texts)

    def __len__(self) -> int:
        return len(self.layout)

    def __getitem__(self, index: Any) -> Any:
        return self._encodings[index]

    def __iter__(self) -> Iterator["Encoding"]:
        return iter(self._encodings)

    @cached_property
    def _encodings(self) -> list["Encoding"]:
        """Kept, since each remembers the lists that it has built."""
        return [Encoding(self, row) for row in range(len(self))]

    @cached_property
    def samples(self) -> list[int]:
        return self.layout.samples()

    def windows(self, row: int) -> list["Encoding"]:
        return [Encoding(self, window) for window in self.layout.overflow_of(row)]


class Call(Rows):
    """Lays texts out, with the arguments of `Tokenizer._lay_out`."""

    def __init__(
        self,
        tokenizer: Tokenizer,
        texts: Any,
        pairs: Any,
        keywords: Any,
        aligned: bool = False,
        frame: Frame | None = None,
        usual: Any = None,
    ) -> None:
        self._tokenizer, self._texts, self._pairs = tokenizer, _snapshot(texts), _snapshot(pairs)
        self._keywords, self._frame, self._usual = keywords, frame, usual
        self.layout, self.is_batch = self._lay_out(aligned)

    def _lay_out(self, aligned: bool) -> tuple[Layout, bool]:
        return self._tokenizer._lay_out(
            self._texts, self._pairs, self._keywords, aligned, self._frame, self._usual
        )

    @cached_property
    def aligned(self) -> Layout:  # type: ignore[override]
        return self.layout if self.layout.aligned else self._lay_out(True)[0]

    def _sample(self, index: int) -> Any:
        first = self._texts[index] if self.is_batch else self._texts
        if self._pairs is None:
            return first
        return first, self._pairs[index] if self.is_batch else self._pairs

    def _again(self, sample: int, **changes: Any) -> "Call":
        keywords, texts = self._keywords | changes, [self._sample(sample)]
        return Call(self._tokenizer, texts, None, keywords, True, self._frame, self._usual)

    def windows(self, row: int) -> list["Encoding"]:
        if self._keywords.get("return_overflowing_tokens"):
            return super().windows(row)
        return self._again(row, return_overflowing_tokens=True).windows(0)

    @cached_property
    def covered_texts(self) -> _CoveredTexts:  # type: ignore[override]
        """The few tokens that are listed as the text they cover, such as Unigram's unknown one."""
        covering = self._tokenizer._lister.covering_ids
        if not covering:
            return {}
        ids = self.layout.flat("input_ids")
        found = np.flatnonzero(np.logical_or.reduce([ids == each for each in covering]))
        if not len(found):
            return {}
        rows = np.searchsorted(np.cumsum(self.layout.lengths()), found, "right").tolist()
        return {sample: self._covered_in(sample) for sample in {self.samples[row] for row in rows}}

    def _covered_in(self, sample: int) -> dict[_Place, str]:
        whole = self._again(sample, truncation=False, padding=False, add_special_tokens=False)[0]
        places = sorted(whole.places(), key=itemgetter(0))
        special = self._keywords.get("special")
        tokens = [
            token
            for text in _flattened(self._sample(sample))
            for token in self._tokenizer.tokenize(text, special=special)
        ]
        covering = self._tokenizer._lister.covering_ids
        return {at: token for at, token in zip(places, tokens, strict=False) if at[-1] in covering}


def _flattened(texts: Any) -> list[str]:
    return [texts] if isinstance(texts, str) else [t for part in texts for t in _flattened(part)]


class Encoding(encoding.Encoding):
    def __init__(self, rows: Rows, row: int) -> None:
        self._rows, self._layout, self._row = rows, rows.layout, row

    def __reduce__(self) -> tuple[Any, ...]:
        return Encoding, (self._rows, self._row), {"overflowing": self.overflowing}

    @cached_property
    def offsets(self) -> list[encoding.Span]:  # type: ignore[override]
        return self._rows.aligned.row("offset_mapping", self._row)

    @cached_property
    def word_ids(self) -> list[int | None]:  # type: ignore[override]
        return self._rows.aligned.row("word_ids", self._row)

    @cached_property
    def overflowing(self) -> list["Encoding"]:  # type: ignore[override]
        return self._rows.windows(self._row)

    @cached_property
    def tokens(self) -> list[str]:
        tokens = super().tokens
        covered = self._rows.covered_texts.get(self._rows.samples[self._row])
        return list(map(covered.get, self.places(), tokens)) if covered else tokens

    def places(self) -> Iterator[_Place]:
        ends = (end for _, end in self.offsets)
        return zip(self.sequence_ids, self.word_ids, ends, self.ids, strict=True)

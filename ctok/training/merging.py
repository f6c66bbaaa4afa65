"""Training by merging pairs: BPE, and WordPiece by frequency or by likelihood."""

import math
from collections.abc import Callable
from typing import NamedTuple

from ctok.training.alphabet import Alphabet
from ctok.training.progress import Report
from ctok_core.training.merger import Merger
from ctok_core.training.words import WordCounts

TIES_SHOWN = 8
_REPORT_INTERVAL = 256


class Merge(NamedTuple):
    """One step of a training trace."""

    left: str
    right: str
    token: str
    count: int  # type: ignore[assignment]  # of the pair, when it was merged
    score: float  # the count, or count / (count(left) * count(right))
    ties: tuple[tuple[str, str], ...]  # up to TIES_SHOWN pairs that had the same score

    def __str__(self) -> str:
        score = "" if isinstance(self.score, int) else f", score {self.score:.4g}"
        ties = ", ".join(f"{left!r} + {right!r}" for left, right in self.ties)
        step = f"{self.left!r} + {self.right!r} -> {self.token!r} (count {self.count}{score})"
        return f"{step}, tied with {ties}" if ties else step


class Merged(NamedTuple):
    tokens: list[str]
    merged_ids: bytes  # the left, right and resulting id of each merge, as uint32


class Merging(NamedTuple):
    words: WordCounts
    alphabet: Alphabet
    prefix: str
    suffix: str
    size: int
    max_length: int
    report: Report

    def run(
        self,
        min_frequency: int,
        by_likelihood: bool,
        trace: Callable[[Merge], object] | None,
        *,
        first_floor: int = 1,
        consume: bool = False,
    ) -> Merged:
        """Merge until the vocabulary is full, or no pair reaches `min_frequency`."""
        if not by_likelihood:  # this only saves work: natural text ends at about twice the count
            first_floor = self.alphabet.total // self.size // 64
        merger = Merger(
            self.words,
            self.alphabet.symbols,
            self.alphabet.tokens,
            self.size,
            prefix=self.prefix,
            suffix=self.suffix,
            as_bytes=self.alphabet.as_bytes,
            by_likelihood=by_likelihood,
            min_frequency=min_frequency,
            first_floor=first_floor,
            max_length=self.max_length,
            consume=consume,
        )
        done = len(self.alphabet.tokens)
        while True:
            if trace and (step := merger.preview(TIES_SHOWN)):
                trace(Merge(*step))
            if not (made := merger.advance(1 if trace else _REPORT_INTERVAL)):
                return Merged(*merger.result())
            done += made
            self.report(done, self.size)

    def run_by_likelihood(self, trace: Callable[[Merge], object] | None) -> Merged:
        """Merge all that reaches a floor just too high to fill the vocabulary, then lower it.

        With a lower floor from the start, rare pairs of rare symbols would take every place.
        """
        fills, falls_short = self._floors()
        for first_floor in falls_short, fills:  # the first nearly always fills it too
            merged = self.run(fills, True, None, first_floor=first_floor)
            if len(merged.tokens) == self.size or fills == 1:
                break
        return self.run(fills, True, trace, first_floor=first_floor) if trace else merged

    def _floors(self) -> tuple[int, int]:
        """Return a floor that fills the vocabulary and a slightly higher one that does not."""
        fills = falls_short = 0
        floor = max(self.alphabet.total // self.size // 32, 1)
        while self.size > len(self.alphabet.tokens):
            if floor == 1 or len(self.run(floor, True, None).tokens) == self.size:
                fills = floor
            else:
                falls_short = floor
            if not falls_short:
                floor = min(2 * floor, self.alphabet.total)
            elif not fills:
                floor //= 2
            elif falls_short > fills + max(fills // 16, 1):
                floor = max(math.isqrt(fills * falls_short), fills + 1)
            else:
                return fills, falls_short
        return 1, 1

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
        consume: bool = False,
    ) -> Merged:
        """Merge until the vocabulary is full, or no pair reaches `min_frequency`."""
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
        """Merge with about the highest `min_frequency` that still fills the vocabulary.

        Any lower, and the score prefers rare pairs of rare symbols to those that shorten text.
        """
        if self.size == len(self.alphabet.tokens):
            return self.run(1, True, trace)
        fills = falls_short = 0  # the highest and the lowest floor known to do so
        floor = max(self.alphabet.total // self.size // 32, 1)
        while not (fills and falls_short and falls_short <= fills + max(fills // 16, 1)):
            merged = self.run(floor, True, None)
            if len(merged.tokens) == self.size or floor == 1:
                fills, best = floor, merged
            if len(merged.tokens) < self.size:
                falls_short = floor
            if fills and falls_short:
                floor = max(math.isqrt(fills * falls_short), fills + 1)
            else:
                floor = min(2 * floor, 2**64 - 1) if fills else floor // 2
        return self.run(fills, True, trace) if trace else best

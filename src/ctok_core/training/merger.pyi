from typing import final

from ctok_core.training.words import WordCounts

@final
class Merger:
    def __new__(
        cls,
        words: WordCounts,
        symbols: dict[tuple[int, bool, bool], int],
        tokens: list[str],
        size: int,
        *,
        prefix: str,
        suffix: str,
        as_bytes: bool,
        by_likelihood: bool,
        min_frequency: int,
        first_floor: int,
        max_length: int,
        consume: bool,
    ) -> Merger: ...
    def advance(self, merges: int) -> int: ...
    def preview(
        self, most_ties: int
    ) -> tuple[str, str, str, int, float, tuple[tuple[str, str], ...]] | None: ...
    def result(self) -> tuple[list[str], bytes]: ...

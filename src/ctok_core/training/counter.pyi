from collections.abc import Iterable, Sequence
from typing import final

from ctok_core.engine.cutter import Cutter
from ctok_core.engine.pool import Job
from ctok_core.stages.stage import Stage
from ctok_core.training.words import WordCounts

@final
class WordCounter(Job):
    def __new__(
        cls, words: WordCounts, stages: Stage, cutter: Cutter, threads: int
    ) -> WordCounter: ...
    def add_lines(self, lines: bytes | memoryview) -> int: ...
    def add_texts(self, texts: Iterable[str], weights: Sequence[int] | None = None) -> None: ...
    def finish(self) -> None: ...

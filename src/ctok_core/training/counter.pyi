from collections.abc import Sequence
from typing import final

from ctok_core.engine.cutter import Cutter
from ctok_core.engine.pool import Job
from ctok_core.engine.rows import Texts
from ctok_core.stages.stage import Stage
from ctok_core.training.words import WordCounts

@final
class WordCounter(Job):
    def __new__(
        cls, words: WordCounts, stages: Stage, cutter: Cutter, threads: int
    ) -> WordCounter: ...
    def add_texts(self, texts: Texts, weights: Sequence[int] | None = None) -> None: ...
    def finish(self) -> None: ...

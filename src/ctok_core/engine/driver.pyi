from typing import final

from ctok_core.engine.cutter import Cutter
from ctok_core.engine.pipeline import Pipeline
from ctok_core.vocabulary import Vocabulary

@final
class Driver:
    def __new__(
        cls, pipeline: Pipeline, cutter: Cutter, common_words: Vocabulary | None = None
    ) -> Driver: ...
    @property
    def pipeline(self) -> Pipeline: ...
    @property
    def cutter(self) -> Cutter: ...

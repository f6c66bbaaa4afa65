from typing import final

from ctok_core.engine.cutter import Cutter
from ctok_core.engine.pipeline import Pipeline

@final
class Driver:
    def __new__(cls, pipeline: Pipeline, cutter: Cutter) -> Driver: ...
    @property
    def pipeline(self) -> Pipeline: ...
    @property
    def cutter(self) -> Cutter: ...

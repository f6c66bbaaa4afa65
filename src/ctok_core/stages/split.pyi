from typing import final

from ctok_core.stages.matcher import Matcher
from ctok_core.stages.stage import Splitter

@final
class Split(Splitter):
    def __new__(cls, matcher: Matcher, behavior: str, invert: bool = False) -> Split: ...

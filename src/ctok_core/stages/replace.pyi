from typing import final

from ctok_core.stages.matcher import Matcher
from ctok_core.stages.stage import Rewriter

@final
class Replace(Rewriter):
    def __new__(cls, matcher: Matcher, content: str) -> Replace: ...

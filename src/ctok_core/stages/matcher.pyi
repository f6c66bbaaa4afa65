from collections.abc import Callable
from typing import final

from ctok_core.char_table import CharTable

class Matcher: ...

@final
class AutomatonMatcher(Matcher):
    def __new__(
        cls, classes: CharTable, moves: bytes, accepts: bytes, entries: list[int]
    ) -> AutomatonMatcher: ...

@final
class CallbackMatcher(Matcher):
    def __new__(cls, find: Callable[[str], bytes]) -> CallbackMatcher: ...

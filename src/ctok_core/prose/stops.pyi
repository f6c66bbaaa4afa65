import re
from collections.abc import Callable
from typing import Literal, final, overload

@final
class StopScanner:
    def __init__(
        self, stops: str, ending: re.Pattern[str], cues: str, final_item: re.Pattern[str]
    ) -> None: ...
    @overload
    def split(
        self,
        text: str,
        ends_sentence: Callable[[str, str, str], bool],
        spans: Literal[False] = False,
    ) -> list[str]: ...
    @overload
    def split(
        self, text: str, ends_sentence: Callable[[str, str, str], bool], *, spans: Literal[True]
    ) -> list[tuple[int, int]]: ...

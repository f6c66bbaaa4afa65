from collections.abc import Callable, Collection, Iterable
from typing import Literal, final, overload

@final
class WordScanner:
    def __init__(
        self,
        tokenize: Callable[[str], list[str]],
        *,
        quotes: Iterable[str],
        keywords: Collection[str],
        telling_suffix: str,
        separators: str,
    ) -> None: ...
    @overload
    def split(
        self,
        text: str,
        sentences: Iterable[tuple[int, int]] | None = None,
        spans: Literal[False] = False,
    ) -> list[str]: ...
    @overload
    def split(
        self, text: str, sentences: Iterable[tuple[int, int]] | None = None, *, spans: Literal[True]
    ) -> list[tuple[int, int]]: ...

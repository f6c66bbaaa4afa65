from collections.abc import Iterable
from typing import Literal

from ctok_core.engine.driver import Driver
from ctok_core.engine.rows import Rows, Texts

_Special = Literal["match", "text", "error"]

def special_mode(special: _Special) -> int: ...

class Encoder:
    @property
    def _driver(self) -> Driver: ...
    def _start(
        self,
        driver: Driver,
        size: int,
        before: Iterable[int],
        after: Iterable[int],
        special: _Special,
    ) -> None: ...
    def encode(
        self,
        text: str,
        pair: str | None = None,
        *,
        add_special_tokens: bool = True,
        special: _Special | None = None,
    ) -> list[int]: ...
    def count(
        self, text: str, *, add_special_tokens: bool = True, special: _Special | None = None
    ) -> int: ...
    def _count_all(
        self, texts: Texts, add_special_tokens: bool, special: _Special | None
    ) -> int: ...
    def _encode_rows(
        self, texts: Texts, add_special_tokens: bool, special: _Special | None, threads: int | None
    ) -> Rows: ...

from collections.abc import Collection, Iterable
from typing import final

class Rule:
    @property
    def minds_first(self) -> bool: ...
    @property
    def minds_last(self) -> bool: ...
    def rewrite(self, text: bytes, first: bool, last: bool, id: int = ...) -> bytes: ...

@final
class Rules(Rule):
    def __new__(cls, rules: Iterable[Rule]) -> Rules: ...

@final
class Substitute(Rule):
    def __new__(
        cls,
        pairs: Iterable[tuple[bytes, bytes]],
        deletes_in_first: bool = False,
        deletes_in_last: bool = False,
    ) -> Substitute: ...
    @property
    def pairs(self) -> tuple[tuple[bytes, bytes], ...]: ...

@final
class Separate(Rule):
    def __new__(cls, prefix: bytes | None) -> Separate: ...

@final
class Trim(Rule):
    def __new__(cls, content: bytes, start: int, stop: int, outer: bool = False) -> Trim: ...
    @property
    def content(self) -> bytes: ...
    @property
    def start(self) -> int: ...
    @property
    def stop(self) -> int: ...

@final
class Unspell(Rule):
    def __new__(cls, alphabet: str, literal: Collection[int] = ()) -> Unspell: ...

@final
class ByteToken(Rule): ...

@final
class PieceKinds(Rule):
    def __new__(cls, kinds: bytes, unknown: bytes) -> PieceKinds: ...

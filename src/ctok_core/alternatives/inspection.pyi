from typing import final

from ctok_core.engine.encoder import Encoder, _Special

_Token = tuple[int, int, int]
_Symbol = tuple[int | None, int, int]

@final
class Inspector:
    def __new__(cls, encoder: Encoder, text: str, special: _Special | None) -> Inspector: ...
    @property
    def special(self) -> int: ...
    def tokens(self, index: int) -> list[_Token]: ...
    def merges(
        self, index: int
    ) -> tuple[list[_Symbol], list[tuple[int, int, int, int, int]]] | None: ...
    def matches(self, index: int) -> list[_Token]: ...
    def lattice(
        self, index: int, count: int
    ) -> tuple[
        list[tuple[int | None, int, int, float]], list[tuple[list[_Token], float]], float
    ]: ...

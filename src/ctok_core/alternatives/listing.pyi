from collections.abc import Iterable
from typing import final

from ctok_core.engine.encoder import Encoder, _Special
from ctok_core.vocabulary import Vocabulary

@final
class Lister:
    def __new__(
        cls, vocabulary: Vocabulary, stripping: Iterable[int], unknown: int | None
    ) -> Lister: ...
    @property
    def covering_ids(self) -> frozenset[int]: ...
    def tokens(self, encoder: Encoder, text: str, special: _Special | None) -> list[str]: ...
    def best(
        self, encoder: Encoder, text: str, count: int, special: _Special | None
    ) -> list[tuple[list[str], list[int], float]]: ...

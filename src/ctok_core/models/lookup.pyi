from typing import Self, Unpack, final

from ctok_core.models.model import Model, ModelOptions
from ctok_core.trie import Trie
from ctok_core.vocabulary import Vocabulary

@final
class Lookup(Model):
    def __new__(
        cls,
        vocabulary: Vocabulary,
        *,
        by_character: bool = False,
        whole_symbols: Trie | None = None,
        mark: str = "",
        unused: bytes | None = None,
        fuse: bool = False,
        **options: Unpack[ModelOptions],
    ) -> Self: ...

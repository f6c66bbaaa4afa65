from typing import final

from ctok_core.vocabulary import Vocabulary

@final
class Trie:
    def __new__(
        cls, vocabulary: Vocabulary, prefix: str = "", skip: bytes | None = None
    ) -> Trie: ...
    @property
    def longest_key(self) -> int: ...

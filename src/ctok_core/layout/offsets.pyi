from typing import final

from ctok_core.vocabulary import Vocabulary

@final
class OffsetRules:
    def __new__(
        cls, vocabulary: Vocabulary, stripping_ids: list[int], contiguous: bool
    ) -> OffsetRules: ...

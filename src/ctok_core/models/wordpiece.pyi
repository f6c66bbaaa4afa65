from typing import Self, Unpack, final

from ctok_core.models.model import Model, ModelOptions
from ctok_core.vocabulary import Vocabulary

@final
class WordPiece(Model):
    def __new__(
        cls,
        vocabulary: Vocabulary,
        *,
        prefix: str,
        max_chars: int,
        **options: Unpack[ModelOptions],
    ) -> Self: ...

from typing import Self, Unpack, final

from ctok_core.models.junctions import Junctions
from ctok_core.models.model import Model, ModelOptions
from ctok_core.vocabulary import Vocabulary

@final
class Unigram(Model):
    def __new__(
        cls,
        vocabulary: Vocabulary,
        *,
        scores: bytes,
        unknown_score: float,
        skip: bytes | None = None,
        as_sentencepiece: bool = False,
        carries_score: bool = False,
        junctions: Junctions | None = None,
        **options: Unpack[ModelOptions],
    ) -> Self: ...
    @property
    def carries_score(self) -> bool: ...

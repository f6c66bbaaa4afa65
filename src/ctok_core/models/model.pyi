from collections.abc import Collection, Sequence
from typing import Self, TypedDict, Unpack, type_check_only

from ctok_core.vocabulary import Vocabulary

@type_check_only
class ModelOptions(TypedDict, total=False):
    unk_token: str | None
    unk_id: int | None
    byte_ids: Sequence[int | None]
    special_ids: Collection[int]

class Model:
    def __new__(cls, vocabulary: Vocabulary, **options: Unpack[ModelOptions]) -> Self: ...
    @property
    def vocabulary(self) -> Vocabulary: ...

from typing import final

from ctok_core.vocabulary import Vocabulary

@final
class Spellings:
    def __new__(cls, ids: bytes, text: bytes) -> Spellings: ...
    def __call__(self, id: int) -> str | None: ...

def spellings_of(vocabulary: Vocabulary, int64_ids: bytes) -> Spellings: ...

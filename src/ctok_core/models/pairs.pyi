from typing import final

from ctok_core.models.merges import Merges
from ctok_core.vocabulary import Vocabulary

def implied_merges(vocabulary: Vocabulary, skip: bytes | None = None) -> Merges: ...

@final
class PairRanks:
    def __new__(cls, merges: Merges, token_ranks: bytes | None = None) -> PairRanks: ...

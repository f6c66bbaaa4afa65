from typing import final

from ctok_core.models.junctions import Junctions
from ctok_core.models.merges import Merges
from ctok_core.models.pairs import PairRanks
from ctok_core.vocabulary import Vocabulary

@final
class HeadStart:
    def __new__(
        cls, vocabulary: Vocabulary, merges: Merges, ranks: PairRanks, junctions: Junctions
    ) -> HeadStart: ...

from typing import Self, Unpack, final

from ctok_core.models.head_start import HeadStart
from ctok_core.models.junctions import Junctions
from ctok_core.models.model import Model, ModelOptions
from ctok_core.models.pairs import PairRanks
from ctok_core.trie import Trie
from ctok_core.vocabulary import Vocabulary

@final
class BPE(Model):
    def __new__(
        cls,
        vocabulary: Vocabulary,
        *,
        ranks: PairRanks,
        junctions: Junctions | None = None,
        head_start: HeadStart | None = None,
        reads_bytes: bool = False,
        prefix: str = "",
        suffix: str = "",
        keeps_whole_words: bool = False,
        fuse_unk: bool = False,
        as_sentencepiece: bool = False,
        whole_symbols: Trie | None = None,
        real_ids: int | None = None,
        unused: bytes | None = None,
        **options: Unpack[ModelOptions],
    ) -> Self: ...

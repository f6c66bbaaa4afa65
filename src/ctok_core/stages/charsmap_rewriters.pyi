from typing import final

from ctok_core.char_table import CharTable
from ctok_core.stages.charsmap import Charsmap
from ctok_core.stages.stage import Rewriter
from ctok_core.trie import Trie

CLUSTER_CLASSES: int
CLUSTER_BREAK: int

@final
class ByCluster(Rewriter):
    def __new__(cls, charsmap: Charsmap, classes: CharTable, moves: bytes) -> ByCluster: ...

@final
class ByLongestMatch(Rewriter):
    def __new__(
        cls,
        charsmap: Charsmap,
        symbols: Trie | None,
        space: str,
        collapses: bool,
        adds_prefix: bool,
        adds_suffix: bool,
    ) -> ByLongestMatch: ...

from typing import final

from ctok_core.char_table import CharTable
from ctok_core.stages.char_map import CharMap
from ctok_core.stages.stage import Rewriter

CONTINUES: int
UNSTABLE: int

@final
class NormalForm(Rewriter):
    def __new__(
        cls, classes: CharTable, decompositions: CharMap, compositions: bytes
    ) -> NormalForm: ...

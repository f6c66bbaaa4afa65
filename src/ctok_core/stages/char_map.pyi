from typing import final

from ctok_core.char_table import CharTable
from ctok_core.stages.stage import Rewriter, Stage

JAMO: int
FIRST_TEXT: int
ENTRY: int
JOINS: int
PADDED: int

@final
class CharMap(Rewriter):
    def __new__(
        cls, table: CharTable, text: str, lengths: bytes, prepare: Stage | None
    ) -> CharMap: ...

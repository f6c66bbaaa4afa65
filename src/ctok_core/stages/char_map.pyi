from typing import final

from ctok_core.char_table import CharTable
from ctok_core.stages.stage import Rewriter

@final
class CharMap(Rewriter):
    def __new__(cls, table: CharTable, texts: list[str]) -> CharMap: ...

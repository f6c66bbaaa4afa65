from typing import final

from ctok_core.char_table import CharTable
from ctok_core.stages.stage import Rewriter

@final
class Prefix(Rewriter):
    def __new__(cls, text: str, unless: str, only_at_origin: bool) -> Prefix: ...

@final
class Trim(Rewriter):
    def __new__(cls, table: CharTable, left: bool, right: bool) -> Trim: ...

@final
class ByteSpelling(Rewriter):
    def __new__(cls, alphabet: str) -> ByteSpelling: ...

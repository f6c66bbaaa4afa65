import enum
from collections.abc import Iterable
from typing import final

from ctok_core.decoding.decoder import Decoder, Stream
from ctok_core.decoding.rules import Rules
from ctok_core.vocabulary import Vocabulary

class Opening(enum.IntEnum):
    ONE_TOKEN = 0
    WHILE_SILENT = 1
    WHILE_EMPTY = 2

@final
class TableDecoder(Decoder):
    def __new__(
        cls,
        tokens: Vocabulary,
        rules: Rules,
        special: Iterable[int],
        *,
        byte_tokens: bool = False,
        opening: Opening = ...,
        strip: int = 0,
    ) -> TableDecoder: ...

@final
class TableStream(Stream): ...

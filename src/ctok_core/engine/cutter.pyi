from typing import final

from ctok_core.char_table import CharTable
from ctok_core.vocabulary import Vocabulary

def instruction_sets() -> list[str]: ...
def instruction_set() -> str: ...
def use_instruction_set(name: str) -> None: ...

@final
class Cutter:
    def __new__(
        cls,
        classes: CharTable,
        pairs: bytes,
        without_tokens: Cutter | None = None,
        tokens: Vocabulary = ...,
    ) -> Cutter: ...

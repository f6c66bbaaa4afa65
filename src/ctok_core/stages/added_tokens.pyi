from typing import final

from ctok_core.char_table import CharTable
from ctok_core.stages.stage import Splitter
from ctok_core.vocabulary import Vocabulary

class SpecialTokenFound(ValueError): ...

@final
class AddedTokens(Splitter):
    def __new__(
        cls, spellings: Vocabulary, rules: bytes, spaces: CharTable, word_characters: CharTable
    ) -> AddedTokens: ...

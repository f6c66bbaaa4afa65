from typing import final

from ctok_core.models.merges import Merges
from ctok_core.vocabulary import Vocabulary

@final
class Junctions:
    def add_merges(self, merges: Merges, spellings: Vocabulary) -> None: ...
    def add_tokens(self, tokens: Vocabulary) -> None: ...
    def require_known(self, tokens: Vocabulary, doubtful: str) -> None: ...

from array import array
from collections.abc import Callable

from typing_extensions import Buffer

from ctok_core.models.merges import Merges
from ctok_core.vocabulary import Vocabulary

def copy_vocabulary(table: Buffer, unescape: Callable[[bytes], str]) -> Vocabulary | None: ...
def copy_scored_vocabulary(
    table: Buffer, unescape: Callable[[bytes], str]
) -> tuple[Vocabulary, array[float]] | None: ...
def copy_merges(
    table: Buffer, unescape: Callable[[bytes], str], vocabulary: Vocabulary, prefix: str
) -> Merges | None: ...

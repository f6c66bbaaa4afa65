"""The large tables of tokenizer.json: vocabulary, scores and merges.

The core copies a plain table straight into place. Others are decoded here, and so are checked.
"""

from collections.abc import Sequence
from itertools import filterfalse

import msgspec

from ctok.formats.json_text import decode
from ctok_core.json_tables import copy_merges, copy_scored_vocabulary, copy_vocabulary
from ctok_core.models.merges import Merges, merges_of
from ctok_core.vocabulary import Vocabulary

_unescape = msgspec.json.Decoder(str).decode


def read_vocabulary(table: msgspec.Raw) -> Vocabulary:
    copied = copy_vocabulary(table, _unescape)
    return Vocabulary(decode(table, dict[str, int], "vocab")) if copied is None else copied


def read_scored_vocabulary(table: msgspec.Raw) -> tuple[Vocabulary, Sequence[float]]:
    copied = copy_scored_vocabulary(table, _unescape)
    if copied is None:
        decode(table, list[tuple[str, float]], "vocab")
        raise ValueError("model Unigram: the vocabulary is empty")
    return copied


def read_merges(table: msgspec.Raw, vocabulary: Vocabulary, prefix: str) -> Merges:
    copied = copy_merges(table, _unescape, vocabulary, prefix)
    if copied is None:
        merges = decode(table, list[str | tuple[str, str]], "merges")
        return merges_of(vocabulary, filterfalse(is_version_line, merges), prefix)
    return copied


def is_version_line(merge: str | tuple[str, str]) -> bool:
    return isinstance(merge, str) and merge.startswith("#version")

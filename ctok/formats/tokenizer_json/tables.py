"""The large tables of tokenizer.json: vocabulary, scores and merges."""

from array import array

import msgspec

from ctok.formats.json_text import decode
from ctok_core.decimals import read_decimals
from ctok_core.models.merges import Merges, merges_of
from ctok_core.vocabulary import Vocabulary


def read_vocabulary(table: msgspec.Raw) -> Vocabulary:
    return Vocabulary(decode(table, dict[str, int], "vocab"))


def read_scored_vocabulary(table: msgspec.Raw) -> tuple[Vocabulary, "array[float]"]:
    rows = decode(table, list[tuple[str, msgspec.Raw]], "vocab")
    return Vocabulary([row[0] for row in rows]), read_decimals(b",".join([row[1] for row in rows]))


def read_merges(table: msgspec.Raw, vocabulary: Vocabulary, prefix: str) -> Merges:
    rows = decode(table, list[str | tuple[str, str]], "merges")
    rows = [row for row in rows if not (type(row) is str and row.startswith("#version"))]
    return merges_of(vocabulary, rows, prefix)

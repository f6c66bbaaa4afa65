"""The large tables of tokenizer.json: vocabulary, scores and merges.

They are decoded a batch at a time, so that their Python objects stay in the CPU's cache and never
all exist at once.
"""

import contextlib
import re
from array import array
from collections.abc import Iterator
from typing import Any

import msgspec

from ctok.formats.json_text import decode
from ctok_core.decimals import read_decimals
from ctok_core.models.merges import Merges, merges_of
from ctok_core.vocabulary import Vocabulary, gather_vocabulary

_BATCH_BYTES = 1 << 13
# Each finds a comma that probably stands between two items.
_AFTER_NUMBER = re.compile(rb"[0-9],")
_AFTER_ROW = re.compile(rb"\],")
_AFTER_STRING = re.compile(rb'",')


class _ScoredToken(msgspec.Struct, array_like=True, forbid_unknown_fields=True, gc=False):
    token: str
    score: msgspec.Raw


def _batches(table: msgspec.Raw, kind: Any, comma: re.Pattern[bytes], place: str) -> Iterator[Any]:
    """Decode a well-formed array or object in slices."""
    view = memoryview(table)
    start, size = 1, _BATCH_BYTES
    while found := comma.search(view, start + size):
        text = b"".join((view[:1], view[start : found.end() - 1], view[-1:]))
        try:
            batch = decode(text, kind)
        except ValueError:
            size = 2 * len(text)  # the comma was inside a token, or the last slice will fail too
        else:
            yield batch
            start, size = found.end(), _BATCH_BYTES
    try:
        yield decode(b"".join((view[:1], view[start:])), kind)
    except ValueError:
        decode(table, kind, place)  # fails too, and counts items from the start of the table
        raise


def read_vocabulary(table: msgspec.Raw) -> Vocabulary:
    sizes = []

    def counted_batches() -> Iterator[dict[str, int]]:
        for batch in _batches(table, dict[str, int], _AFTER_NUMBER, "vocab"):
            sizes.append(len(batch))
            yield batch

    with contextlib.suppress(ValueError):
        vocabulary = gather_vocabulary(counted_batches())
        if len(vocabulary) == sum(sizes):
            return vocabulary
    # A key may be repeated, and then only its last id counts.
    return Vocabulary(decode(table, dict[str, int], "vocab"))


def read_scored_vocabulary(table: msgspec.Raw) -> tuple[Vocabulary, "array[float]"]:
    scores = array("d")

    def token_batches() -> Iterator[list[str]]:
        for rows in _batches(table, list[_ScoredToken], _AFTER_ROW, "vocab"):
            scores.extend(read_decimals(b",".join([row.score for row in rows])))
            yield [row.token for row in rows]

    return gather_vocabulary(token_batches()), scores


def read_merges(table: msgspec.Raw, vocabulary: Vocabulary, prefix: str) -> Merges:
    if re.match(rb"\[\s*\[", table):
        batches = _batches(table, list[tuple[str, str]], _AFTER_ROW, "merges")
    else:
        batches = _batches(table, list[str], _AFTER_STRING, "merges")
        if re.search(rb"#version", table):
            batches = map(without_version_lines, batches)
    return Merges(vocabulary, b"".join([merges_of(vocabulary, b, prefix).packed for b in batches]))


def without_version_lines(merges: list[str]) -> list[str]:
    return [merge for merge in merges if not merge.startswith("#version")]

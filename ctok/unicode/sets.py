"""Sets of characters, and the ones that the reference libraries define."""

from collections.abc import Iterable, Sequence
from functools import cache

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ctok.unicode import load_tables
from ctok_core.char_table import CharTable

CODE_LIMIT = 0x110000


class CharSet:
    """The code points from `edges[0]` up to `edges[1]`, from `edges[2]` up to `edges[3]`, ..."""

    __slots__ = ("_bytes",)

    def __init__(self, edges: ArrayLike) -> None:
        self._bytes = np.asarray(edges, np.uint32).tobytes()

    @classmethod
    def of(cls, codes: Iterable[int]) -> "CharSet":
        edges: set[int] = set()
        for code in set(codes):
            edges ^= {code, code + 1}
        return cls(sorted(edges))

    @property
    def edges(self) -> NDArray[np.uint32]:
        return np.frombuffer(self._bytes, np.uint32)

    def has(self, codes: NDArray[np.uint32]) -> NDArray[np.bool_]:
        return (self.edges.searchsorted(codes, "right") & 1).astype(np.bool_)

    def table(self) -> CharTable:
        """Return 1 for members and 0 for the rest."""
        return CharTable(
            self._bytes, np.array([1, 0], np.uint16).tobytes() * (len(self.edges) // 2)
        )

    def __eq__(self, other: object) -> bool:
        return isinstance(other, CharSet) and self._bytes == other._bytes

    def __hash__(self) -> int:
        return hash(self._bytes)

    def __invert__(self) -> "CharSet":
        edges = np.concatenate(([0], self.edges, [CODE_LIMIT]))
        return CharSet(edges[2 * (edges[1] == 0) : len(edges) - 2 * (edges[-2] == CODE_LIMIT)])

    def __or__(self, other: "CharSet") -> "CharSet":
        return union([self, other])

    def __and__(self, other: "CharSet") -> "CharSet":
        return ~(~self | ~other)


EMPTY = CharSet([])
EVERYTHING = CharSet([0, CODE_LIMIT])


def union(sets: Sequence[CharSet]) -> CharSet:
    if len(sets) < 2:
        return sets[0] if sets else EMPTY
    ranges = np.concatenate([chars.edges for chars in dict.fromkeys(sets)]).reshape(-1, 2)
    ranges.sort(axis=0, kind="stable")  # starts and ends apart, which covers the same points
    kept = np.ones(ranges.shape, np.bool_)
    kept[1:, 0] = kept[:-1, 1] = ranges[1:, 0] > ranges[:-1, 1]
    return CharSet(ranges[kept])


@cache
def _index(file: str) -> dict[str, NDArray[np.uint32]]:
    return {name: edges for names, edges in load_tables(file).items() for name in names.split()}


def named(name: str) -> CharSet | None:
    r"""Look up `dialect:spelling`, such as `tiktoken:\p{lu}`, or one of the names used below."""
    for file in ("common_sets", "rare_sets"):
        if name in _index(file):
            return CharSet(_index(file)[name])
    return None


def _common(name: str) -> CharSet:
    return CharSet(_index("common_sets")[name])


def whitespace() -> CharSet:
    return _common("whitespace")


def word_characters() -> CharSet:
    r"""Return the `\w` of the Whitespace pre-tokenizer and of added tokens' `single_word`."""
    return _common("word")


def punctuation() -> CharSet:
    """Return what BertPreTokenizer and Punctuation split off."""
    return _common("punctuation")


def digits() -> CharSet:
    """Return what Digits splits off."""
    return _common("digits")


def scripts() -> list[CharSet]:
    """Return the groups that UnicodeScripts tells apart. Other characters join any group."""
    return [CharSet(edges) for edges in load_tables("scripts").values()]

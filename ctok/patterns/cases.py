"""Matching without regard to case."""

from functools import cache, lru_cache

import numpy as np

from ctok.patterns.tree import Choice, Concat, Node
from ctok.unicode import load_tables
from ctok.unicode.sets import CharSet


def with_all_cases(chars: CharSet) -> CharSet:
    tables = load_tables("cases")
    codes, least = tables["codes"], tables["least"]
    wanted = np.zeros(len(codes), np.bool_)
    families = codes.searchsorted(least)
    members = chars.has(codes)
    wanted[families[members]] = True
    missing = codes[wanted[families] & ~members]
    return chars | CharSet(np.stack([missing, missing + 1], axis=1))  # joins adjacent ranges too


@lru_cache(maxsize=512)
def cases_of(char: str) -> CharSet:
    tables = load_tables("cases")
    codes, least = tables["codes"], tables["least"]
    index = min(int(codes.searchsorted(np.uint32(ord(char)))), len(codes) - 1)
    return CharSet.of(
        codes[least == least[index]].tolist() if codes[index] == ord(char) else [ord(char)]
    )


@cache
def _expansions() -> dict[str, str]:
    """Return the characters that fold to several, as ß does to ss. Only Oniguruma knows them."""
    text = load_tables("cases")["expansions"].tobytes().decode("utf-32-le")
    return {text[i]: text[i + 1 : i + 4].rstrip("\0") for i in range(0, len(text), 4)}


@cache
def _spelled_out(fold: str) -> Node:
    return Concat([cases_of(char) for char in fold])


def with_expansions(chars: CharSet) -> Node:
    """Return what Oniguruma makes of a bracketed class that ignores case."""
    members = chars.has(load_tables("cases")["expansions"][::4]).tolist()
    folds = [fold for fold, member in zip(_expansions().values(), members, strict=True) if member]
    return Choice([chars, *map(_spelled_out, dict.fromkeys(folds))]) if folds else chars


def caseless_text(text: str) -> list[Node]:
    """Return what Oniguruma makes of literal text that ignores case: ss also matches ß."""
    expansions = _expansions()
    folds = set(expansions.values())
    nodes: list[Node] = []
    position = 0
    while position < len(text):
        # No fold holds a character that is newer than the oldest supported interpreter.
        stretches = (text[position : position + size] for size in (3, 2))
        found = (s for s in stretches if s.casefold() in folds and len(s.casefold()) == len(s))
        stretch = next(found, text[position])
        position += len(stretch)
        if len(stretch) > 1 or stretch in expansions:
            fold = stretch.casefold()
            singles = CharSet.of(ord(char) for char in expansions if expansions[char] == fold)
            nodes.append(Choice([singles, _spelled_out(fold)]))
        else:
            nodes.append(cases_of(stretch))
    return nodes

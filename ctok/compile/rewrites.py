"""The simple rewrites that normalizers and pre-tokenizers share."""

import numpy as np

from ctok.compile.steps import ANYTHING, NO_CUT, PLANE, Maps, Prefixes, Step
from ctok.spec.part import BYTE_ALPHABET, Part
from ctok_core.char_table import CharTable
from ctok_core.stages.char_map import CharMap
from ctok_core.stages.spelling import ByteSpelling, Prefix


def map_step(mapping: dict[str, str], part: Part) -> Step:
    """Replace each key, a single character, with its value."""
    values = {ord(char) + 1: 0 for char in mapping}
    values |= {ord(char): entry for entry, char in enumerate(mapping, 1)}
    starts = sorted(values)
    table = CharTable(
        np.array(starts, np.uint32).tobytes(),
        np.array([values[start] for start in starts], np.uint16).tobytes(),
    )
    basic = {ord(char): text for char, text in sorted(mapping.items()) if ord(char) < PLANE}
    edges = [(ord(text[0]), ord(text[-1])) if text else (PLANE, PLANE) for text in basic.values()]
    first, last = np.array(edges, np.uint32).reshape(-1, 2).T
    effect = Maps(
        codes=np.array(list(basic), np.uint32),
        first=np.where(first < PLANE, first, NO_CUT),
        last=np.minimum(last, ANYTHING),
        single=np.array([len(text) == 1 for text in basic.values()], np.bool_) & (first < PLANE),
    )
    return Step(CharMap(table, list(mapping.values())), (effect,), part)


def prefix_step(text: str, part: Part, *, unless: str = "", only_at_origin: bool = False) -> Step:
    """Put `text` before each piece that does not start with `unless`.

    With `only_at_origin`, only before a piece that comes from the text's first character.
    """
    return Step(Prefix(text, unless, only_at_origin), (Prefixes(unless),), part)


def byte_spelling_step(part: Part) -> Step:
    """Spell each byte as its character in the byte alphabet."""
    letters = np.frombuffer(BYTE_ALPHABET.encode("utf-32-le"), np.uint32)
    codes = np.arange(PLANE, dtype=np.uint32)
    first = np.concatenate(
        [letters[:0x80], letters[0xC2:0xE0].repeat(64), letters[0xE0:0xF0].repeat(4096)[0x800:]]
    )
    last = np.tile(letters[0x80:0xC0], PLANE // 64)
    last[:0x80] = letters[:0x80]
    return Step(ByteSpelling(BYTE_ALPHABET), (Maps(codes, first, last, codes < 0x80),), part)

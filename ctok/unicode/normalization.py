"""The normalizers' tables, which tools/generate_normalization_tables.py writes."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ctok.unicode import load_tables
from ctok_core.char_table import CharTable
from ctok_core.stages.char_map import FIRST_TEXT

Numbers = NDArray[np.uint32]

SYLLABLES = range(0xAC00, 0xD7A4)  # of Hangul
# Flags above a character's class in the table of grapheme clusters.
GLUES_BACK = 0x100  # it joins almost any character before it
CONTEXTUAL = 0x200  # it joins some: jamo, emoji after a joiner, consonants after a virama


def ranges_of(values: Mapping[str, int]) -> tuple[Numbers, Numbers]:
    """Return where each run of equal values starts, and its value. Other characters have 0."""
    steps = {0: 0} | {ord(char) + 1: 0 for char in values}
    steps |= {ord(char): value for char, value in values.items()}
    starts, numbers = np.array(sorted(steps.items()), np.uint32).T
    differs = np.append(True, numbers[1:] != numbers[:-1])
    return starts[differs], numbers[differs]


def char_table(starts: Numbers, values: Numbers) -> CharTable:
    return CharTable(starts.tobytes(), values.astype(np.uint16).tobytes())


class CharMapping(NamedTuple):
    """What characters become, as `CharMap` reads it. The first two texts are "" and " "."""

    starts: Numbers  # of ranges of code points, from 0
    values: Numbers  # an entry and flags for each range
    text: Numbers  # the code points of all texts
    lengths: Numbers  # of each text

    @classmethod
    def of(cls, texts: Mapping[str, str], flags: Mapping[str, int]) -> "CharMapping":
        distinct = dict.fromkeys(["", " ", *texts.values()])
        entries = {text: entry for entry, text in enumerate(distinct, FIRST_TEXT)}
        values = {char: entries[text] | flags.get(char, 0) for char, text in texts.items()}
        return cls(
            *ranges_of({**flags, **values}),
            np.frombuffer("".join(distinct).encode("utf-32-le"), np.uint32),
            np.array([len(text) for text in distinct], np.uint32),
        )

    def values_at(self, codes: Numbers) -> Numbers:
        return self.values[self.starts.searchsorted(codes, "right") - 1]


def load_mapping(name: str) -> CharMapping:
    tables = load_tables(name)
    return CharMapping(*(tables[field] for field in CharMapping._fields))


def bert_mapping(clean: bool, chinese: bool, strip_accents: bool, lowercase: bool) -> CharMapping:
    """Return all of BertNormalizer's steps as one mapping."""
    nothing = CharMapping.of({}, {})
    if strip_accents:
        letters = load_mapping("bert_unaccented_lowercase" if lowercase else "bert_unaccented")
    else:
        letters = load_mapping("lowercase") if lowercase else nothing
    cleaning = load_mapping("bert_clean") if clean else nothing
    padding = load_mapping("bert_chinese") if chinese else nothing
    starts = np.concatenate([letters.starts, cleaning.starts, padding.starts])
    starts.sort(kind="stable")
    cleaned = cleaning.values_at(starts)
    values = np.where(cleaned, cleaned, letters.values_at(starts) | padding.values_at(starts))
    return CharMapping(starts, values, letters.text, letters.lengths)

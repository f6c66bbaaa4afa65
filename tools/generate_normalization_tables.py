"""Writes the normalizers' tables in ctok/unicode/tables by running tokenizers on each character.

Its normalizers each follow a different Unicode version, and ids depend on that.
Usage: python tools/generate_normalization_tables.py
"""

import struct
from collections.abc import Callable, Iterable, Mapping
from itertools import pairwise

import numpy as np
from tokenizers import normalizers

from ctok.unicode import save_tables
from ctok.unicode.normalization import (
    CONTEXTUAL,
    GLUES_BACK,
    SYLLABLES,
    CharMapping,
    Numbers,
    ranges_of,
)
from ctok_core.stages.char_map import JAMO, JOINS, PADDED
from ctok_core.stages.charsmap_rewriters import CLUSTER_BREAK, CLUSTER_CLASSES
from ctok_core.stages.normal_form import CONTINUES, UNSTABLE

CHARACTERS = [chr(code) for code in range(0x110000) if not 0xD800 <= code < 0xE000]
HANGUL = {chr(code) for code in SYLLABLES}
ACUTE, OVERLAY, YPOGEGRAMMENI = "\u0301", "\u0334", "\u0345"
ZWJ, VIRAMA, KA, PICTOGRAPH, NUMBER_SIGN = "\u200d", "\u094d", "\u0915", "©", "\u0600"
JAMO_L, JAMO_V, JAMO_T = "\u1100", "\u1161", "\u11a8"

nfd = normalizers.NFD().normalize_str
nfc = normalizers.NFC().normalize_str


def changes(normalize: Callable[[str], str]) -> dict[str, str]:
    return {char: text for char in CHARACTERS if (text := normalize(char)) != char}


def save_mapping(
    name: str, texts: Mapping[str, str], joiners: Iterable[str] = (), **more: Numbers
) -> None:
    jamo = {char for char in HANGUL if texts.get(char) == nfd(char)}
    values = dict.fromkeys(jamo, JAMO) | dict.fromkeys(joiners, JOINS)
    rest = {char: text for char, text in texts.items() if char not in jamo}
    save_tables(name, CharMapping.of(rest, values)._asdict() | more)


def combining_ranks() -> dict[str, int]:
    """Number the combining classes from 1. Only their order matters, and only it shows."""
    probes = {char: YPOGEGRAMMENI + char + OVERLAY for char in CHARACTERS}
    marks = [char for char, probe in probes.items() if nfd(probe) != probe and nfd(char) == char]
    marks = list(nfd("".join(marks)))
    ranks = {marks[0]: 1}
    for before, mark in pairwise(marks):
        ranks[mark] = ranks[before] + (nfd(mark + before) != mark + before)
    return ranks


def save_normal_forms(ranks: Mapping[str, int]) -> None:
    canonical, compatible = changes(nfd), changes(normalizers.NFKD().normalize_str)
    composites = [char for char in canonical if nfc(char) == char]
    pairs = {char: (nfc(canonical[char][:-1]), canonical[char][-1]) for char in composites}
    rows = [(*map(ord, pair), ord(char)) for char, pair in pairs.items() if char not in HANGUL]
    # A composite is taken apart first, so a later mark can give its base another accent.
    growth = [(ord(first), ord(char)) for char, (first, _) in pairs.items()]
    growth += [(composite, first) for first, _, composite in rows]
    save_tables(
        "compositions",
        {"rows": sorted(rows), "may_become": sorted(row for row in growth if max(row) < 0x10000)},
    )
    firsts, seconds = (set(side) for side in zip(*pairs.values(), strict=True))
    for form in ("NFD", "NFKD", "NFC", "NFKC"):
        decomposed = compatible if "K" in form else canonical
        composes = form.endswith("C")
        texts = changes(getattr(normalizers, form)().normalize_str)
        movable = {*ranks, *(seconds if composes else ())}
        joiners = {
            char for char in {*movable, *decomposed} if decomposed.get(char, char)[0] in movable
        }
        unstable = {*texts, *(seconds if composes else ())}
        starts, classes = ranges_of(
            {
                char: ranks.get(char, 0)
                | CONTINUES * (char in joiners)
                | UNSTABLE * (char in unstable)
                for char in joiners | unstable
            }
        )
        if composes:  # these stay as they are alone, but not before every mark
            texts = {char: char for char in sorted(firsts | (set(composites) - HANGUL))} | texts
        save_mapping(form.lower(), texts, joiners, class_starts=starts, classes=classes)


def save_bert(ranks: Mapping[str, int]) -> None:
    def sweep(*steps: str) -> dict[str, str]:
        names = ("clean_text", "handle_chinese_chars", "strip_accents", "lowercase")
        return changes(normalizers.BertNormalizer(*(name in steps for name in names)).normalize_str)

    save_mapping("bert_clean", sweep("clean_text"))
    chinese = CharMapping.of({}, dict.fromkeys(sweep("handle_chinese_chars"), PADDED))
    save_tables("bert_chinese", chinese._asdict())
    for name, texts in [
        ("bert_unaccented", sweep("strip_accents")),
        ("bert_unaccented_lowercase", sweep("strip_accents", "lowercase")),
    ]:
        kept_marks = {
            char for char in {*ranks, *texts} if not ranks.keys().isdisjoint(texts.get(char, char))
        }
        save_mapping(name, texts, kept_marks)


def cluster_probe() -> Callable[[str, int], set[str]]:
    """Return a function that finds the characters for which a template has so many units.

    Every first byte is a key of the charsmap, so a cluster of under six bytes becomes one letter,
    and a longer one a letter for each character. A control character separates the probes.
    """
    units = [256 << 10] + [0] * 767
    for byte in range(1, 256):
        value_place = 512 + (byte == 1)
        units[256 ^ byte] = (256 ^ byte ^ value_place) << 10 | 0x100 | byte
    units[512:514] = [1 << 31, 1 << 31 | 2]
    charsmap = struct.pack("<769I", 4 * 768, *units) + b"x\0|\0"
    normalize = normalizers.Precompiled(charsmap).normalize_str
    characters = CHARACTERS[2:]  # no key starts with NUL, and U+0001 separates

    def having(template: str, count: int) -> set[str]:
        found: set[str] = set()
        for start in range(0, len(characters), 4096):
            block = characters[start : start + 4096]
            results = normalize("\x01".join(map(template.format, block))).split("|")
            found.update(c for c, units in zip(block, results, strict=True) if len(units) == count)
        return found

    return having


def cluster_properties() -> dict[str, set[str]]:
    """Find the properties of UAX #29, except regional indicators: no pair of them is short."""
    having = cluster_probe()
    extends, prepends = having("a{}", 1), having("{}a", 1) - {"\r"}
    either = extends | prepends
    return {
        "cr": {"\r"},
        "lf": {"\n"},
        "zwj": {ZWJ},
        "control": having("{}" + 2 * ACUTE, 2) | {"\0", "\x01"},
        "prepends": prepends,
        "extends": extends,
        "pictograph": having("{}" + ZWJ + PICTOGRAPH + ACUTE, 4) - either,
        "in_emoji": having(PICTOGRAPH + "{}" + ZWJ + PICTOGRAPH + ACUTE, 5) & extends,
        "consonant": having("{}" + VIRAMA + KA + ACUTE, 4) - either,
        "linker": having(KA + "{}" + KA + ACUTE, 4) & extends,
        "in_conjunct": having(KA + VIRAMA + "{}" + KA + ACUTE, 5) & extends,
        "before_l": having("{}" + JAMO_L + ACUTE, 3) - either,
        "before_v": having("{}" + JAMO_V + ACUTE, 3) - either,
        "before_t": having("{}" + JAMO_T + ACUTE, 3) - either,
        **{
            # Only a character of two or three bytes makes a short cluster with the accent.
            name: {c for c in having(jamo + "{}" + ACUTE, 3) - extends if c < "\U00010000"}
            for name, jamo in [("after_l", JAMO_L), ("after_v", JAMO_V), ("after_t", JAMO_T)]
        },
    }


Traits = frozenset[str]


def cluster_move(state: Traits, char: Traits) -> tuple[Traits, bool]:
    """Return what to remember after a character, and whether it joins the cluster so far."""
    hangul = {"before_l": "after_l", "before_t": "after_t"}
    if "before_v" in state and "before_l" not in state:
        hangul["before_v"] = "after_v"
    if "control" in state | char:
        joins = "cr" in state and "lf" in char
    else:
        joins = (
            "extends" in char
            or "prepends" in state
            or any(before in state and after in char for before, after in hangul.items())
            or ("joined_emoji" in state and "pictograph" in char)
            or ("linked" in state and "consonant" in char)
        )
    following = set(char & {"cr", "control", "prepends", "before_l", "before_v", "before_t"})
    if "pictograph" in char or ("emoji" in state and "in_emoji" in char):
        following.add("emoji")
    if "emoji" in state and "zwj" in char:
        following.add("joined_emoji")
    if "consonant" in char or ("conjunct" in state and "in_conjunct" in char):
        following.add("conjunct")
    if ("conjunct" in state and "linker" in char) or ("linked" in state and "in_conjunct" in char):
        following.add("linked")
    return frozenset(following), joins


def save_clusters() -> None:
    properties = cluster_properties()
    traits = {
        char: frozenset(name for name, members in properties.items() if char in members)
        for char in set().union(*properties.values())
    }
    classes = [frozenset[str](), *sorted(set(traits.values()), key=sorted)]
    states = [frozenset({"control"})]
    moves = []
    for state in states:
        row = np.zeros(CLUSTER_CLASSES, np.uint32)
        for column, char in enumerate(classes):
            following, joins = cluster_move(state, char)
            if following not in states:
                states.append(following)
            row[column] = states.index(following) + CLUSTER_BREAK * (not joins)
        moves.append(row)
    contextual = {"pictograph", "consonant", "after_l", "after_v", "after_t"}
    starts, values = ranges_of(
        {
            char: classes.index(kind)
            | GLUES_BACK * ("extends" in kind)
            | CONTEXTUAL * bool(kind & contextual)
            for char, kind in traits.items()
        }
    )
    prepends = sorted(map(ord, properties["prepends"]))
    save_tables(
        "clusters", {"starts": starts, "values": values, "moves": moves, "prepends": prepends}
    )


def main() -> None:
    ranks = combining_ranks()
    save_normal_forms(ranks)
    save_bert(ranks)
    save_mapping("lowercase", changes(normalizers.Lowercase().normalize_str))
    save_mapping("strip_accents", changes(normalizers.StripAccents().normalize_str))
    save_mapping("nmt", changes(normalizers.Nmt().normalize_str))
    save_clusters()


if __name__ == "__main__":
    main()

"""The simple rewrites that normalizers and pre-tokenizers share."""

import numpy as np

from ctok.compile.steps import ANYTHING, NO_CUT, PLANE, Codes, Maps, Prefixes, Step
from ctok.spec.part import BYTE_ALPHABET, Part
from ctok.unicode.normalization import SYLLABLES, CharMapping, char_table
from ctok_core.stages.char_map import ENTRY, FIRST_TEXT, JAMO, JOINS, PADDED, CharMap
from ctok_core.stages.spelling import ByteSpelling, Prefix
from ctok_core.stages.stage import Stage

# The jamo of Hangul syllables, in the order that numbers the syllables.
_LEADS = np.arange(0x1100, 0x1113)
_VOWELS = np.arange(0x1161, 0x1176)
_TAILS = np.arange(0x11A8, 0x11C3)


def mapping_stage(mapping: CharMapping, prepare: Stage | None = None) -> CharMap:
    table = char_table(mapping.starts, mapping.values)
    text = mapping.text.tobytes().decode("utf-32-le")
    return CharMap(table, text, mapping.lengths.tobytes(), prepare)


def outline_effect(codes: Codes, first: Codes, last: Codes, lengths: Codes) -> Maps:
    """Describe replacing each character with a text that has these ends and this length."""
    starts_basic = (lengths > 0) & (first < PLANE)
    return Maps(
        codes,
        np.where(starts_basic, first, NO_CUT),
        np.where((lengths > 0) & (last < PLANE), last, ANYTHING),
        starts_basic & (lengths == 1),
    )


def mapping_effect(mapping: CharMapping) -> Maps:
    sizes = np.diff(np.minimum(np.append(mapping.starts, np.uint32(PLANE)), PLANE))
    changed = (sizes > 0) & (mapping.values > 0)
    starts, sizes, values = mapping.starts[changed], sizes[changed], mapping.values[changed]

    # Describe each range, then repeat that for its characters.
    texts = np.maximum(values & ENTRY, FIRST_TEXT) - FIRST_TEXT
    lengths, ends = mapping.lengths[texts], mapping.lengths.cumsum(dtype=np.uint32)[texts]
    first = mapping.text.take(ends - lengths, mode="clip")
    last = mapping.text.take(ends - 1, mode="clip")
    padded = values & PADDED > 0
    first[padded] = last[padded] = ord(" ")
    lengths[padded] += 2
    lengths[values & JOINS > 0] = 0  # as little is known as of a deleted character
    ranges = outline_effect(starts + sizes - sizes.cumsum(dtype=np.uint32), first, last, lengths)
    effect = Maps(
        ranges.codes.repeat(sizes),
        ranges.first.repeat(sizes),
        ranges.last.repeat(sizes),
        ranges.single.repeat(sizes),
    )
    effect.codes[:] += np.arange(len(effect.codes), dtype=np.uint32)

    if (values == JAMO).any():
        row = effect.codes.searchsorted(np.uint32(SYLLABLES.start))
        rows = slice(row, row + len(SYLLABLES))
        effect.first[rows].reshape(len(_LEADS), -1)[:] = _LEADS[:, None]
        last = effect.last[rows].reshape(len(_LEADS), len(_VOWELS), -1)
        last[:, :, 0], last[:, :, 1:] = _VOWELS, _TAILS
    return effect


def mapping_step(mapping: CharMapping, part: Part, prepare: Stage | None = None) -> Step:
    return Step(mapping_stage(mapping, prepare), (mapping_effect(mapping),), part)


def map_step(mapping: dict[str, str], part: Part) -> Step:
    """Replace each key, a single character, with its value."""
    return mapping_step(CharMapping.of(mapping, {}), part)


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

"""Compiles the two normalizers that apply a SentencePiece charsmap."""

import numpy as np
from numpy.typing import NDArray

from ctok.compile.rewrites import map_step, outline_effect
from ctok.compile.steps import (
    ANYTHING,
    NO_CUT,
    PLANE,
    Effect,
    Flags,
    Maps,
    Opaque,
    Prefixes,
    Step,
    Strips,
)
from ctok.spec.normalizers import Precompiled, SentencePiece
from ctok.spec.part import SPACE_MARK
from ctok.unicode import load_tables
from ctok.unicode.normalization import CONTEXTUAL, GLUES_BACK, char_table
from ctok_core.stages.charsmap import CONTINUES_KEY, IS_KEY, STARTS_KEY, Charsmap
from ctok_core.stages.charsmap_rewriters import ByCluster, ByLongestMatch
from ctok_core.trie import Trie
from ctok_core.vocabulary import Vocabulary

_CR, _LF, _ZWJ = 0x0D, 0x0A, 0x200D


def _keys_effect(charsmap: Charsmap, roles: NDArray[np.uint8], involved: Flags) -> Maps:
    """Describe the keys, and list the other involved characters as staying themselves."""
    codes = np.flatnonzero(involved | (roles[:PLANE] > 0)).astype(np.uint32)
    outline = np.frombuffer(charsmap.outline(codes.tobytes()), np.uint32).reshape(-1, 3)
    effect = outline_effect(codes, *outline.T)
    _mark_joined(effect, roles[codes] & CONTINUES_KEY > 0)
    effect.first[roles[codes] & STARTS_KEY > 0] = NO_CUT
    return effect


def _mark_joined(effect: Maps, rows: Flags) -> None:
    """Note that some characters may be replaced together with those before them."""
    effect.first[rows], effect.last[rows], effect.single[rows] = NO_CUT, ANYTHING, False


def precompiled_step(part: Precompiled) -> Step:
    charsmap = Charsmap(part.precompiled_charsmap)
    clusters = load_tables("clusters")
    table = char_table(clusters["starts"], clusters["values"])
    stage = ByCluster(charsmap, table, clusters["moves"].astype(np.uint8).tobytes())
    roles = np.frombuffer(charsmap.character_roles(), np.uint8)
    if (roles[clusters["prepends"]] & (IS_KEY | STARTS_KEY)).any():
        return Step(stage, (Opaque(),), part)  # such a key swallows any character after it

    classes = np.frombuffer(table.basic_plane(), np.uint16)
    involved = classes & GLUES_BACK > 0
    prepends = clusters["prepends"][clusters["prepends"] < PLANE]
    involved[prepends] = involved[[_CR, _LF]] = True
    effect = _keys_effect(charsmap, roles, involved)
    codes, first, last, single = effect[:4]
    flags = classes[codes]
    # A deletion that opens the text moves its origin to whatever follows.
    deleted = (last == ANYTHING) & (roles[codes] & (IS_KEY | CONTINUES_KEY) == IS_KEY)
    _mark_joined(effect, flags & GLUES_BACK > 0)
    # LF joins only a CR, after which there is no cut.
    first[(flags & CONTEXTUAL > 0) & (roles[codes] > 0) & (codes != _LF)] = NO_CUT
    last[codes == _LF], single[codes == _LF] = ANYTHING, False
    last[deleted | (codes == _CR) | (codes == _ZWJ)] = NO_CUT
    last[codes.searchsorted(prepends)] = NO_CUT
    return Step(stage, (effect._replace(cuts_after_other_planes=False),), part)


def sentencepiece_step(part: SentencePiece) -> Step:
    symbols = list(dict.fromkeys(filter(None, part.user_defined_symbols)))
    charsmap = Charsmap(part.precompiled_charsmap, " " + "".join([text[0] for text in symbols]))
    space = SPACE_MARK if part.escape_whitespaces else " "
    adds_suffix = part.add_dummy_prefix and part.treat_whitespace_as_suffix
    adds_prefix = part.add_dummy_prefix and not adds_suffix
    trie = Trie(Vocabulary(symbols)) if symbols else None
    stage = ByLongestMatch(
        charsmap, trie, space, part.remove_extra_whitespaces, adds_prefix, adds_suffix
    )
    if adds_suffix:
        return Step(stage, (Opaque(),), part)

    roles = np.frombuffer(charsmap.character_roles(), np.uint8)
    effects: list[Effect] = [_symbols_effect(charsmap, roles, symbols)]
    if part.remove_extra_whitespaces:  # which also trims a literal mark from the end
        effects.append(Strips(np.array(sorted({ord(" "), ord(space)}), np.uint32)))
    if adds_prefix:
        effects.append(Prefixes())
    if part.escape_whitespaces:
        effects += map_step({" ": space}, part).effects
    return Step(stage, tuple(effects), part)


def _symbols_effect(charsmap: Charsmap, roles: NDArray[np.uint8], symbols: list[str]) -> Maps:
    """Describe the keys together with the symbols that bypass them."""

    def flagged(characters: str) -> Flags:
        flags = np.zeros(PLANE + 1, np.bool_)
        flags[np.minimum(np.frombuffer(characters.encode("utf-32-le"), np.uint32), PLANE)] = True
        return flags[:PLANE]

    in_symbol = flagged("".join(symbols))
    effect = _keys_effect(charsmap, roles, in_symbol)
    # A symbol's characters stay themselves, unless the charsmap would have touched them.
    _mark_joined(effect, in_symbol[effect.codes] & (roles[effect.codes] & IS_KEY > 0))
    effect.first[flagged("".join([text[1:] for text in symbols]))[effect.codes]] = NO_CUT
    return effect

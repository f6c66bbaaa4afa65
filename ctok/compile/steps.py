"""A compiled stage, with a description of what it does to the text around a position.

The descriptions let `cuts` prove where text can be cut and its parts encoded apart. They cover
the Basic Multilingual Plane, and must never promise more than the stage does.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ctok.spec.part import Part
from ctok.spec.pre_tokenizers import Behavior
from ctok_core.char_table import CharTable
from ctok_core.stages.stage import Stage
from ctok_core.vocabulary import Vocabulary

PLANE = 0x10000
ANYTHING = PLANE  # some character of any plane, or none at all
NO_CUT = PLANE + 1

Codes = NDArray[np.uint32]
Flags = NDArray[np.bool_]


class Automaton(NamedTuple):
    """A DFA that finds one non-empty match, anchored where it starts.

    State 0 is dead, and every state after 1 can still reach a match. Columns are character
    classes, and one more, the last, for an end of the text.
    """

    classes: CharTable
    moves: NDArray[np.uint16]  # the next state
    accepts: Flags  # a match ends just before this character; the last such place counts
    entries: NDArray[np.uint16]  # where an attempt starts after this character; state 1 after none


class Maps(NamedTuple):
    """Rewrites characters, so that rewriting both sides of a cut apart gives the same text.

    Characters not in `codes` stay as they are, whatever stands beside them.
    """

    codes: Codes  # below PLANE
    first: Codes  # after a cut: what its output starts with, or NO_CUT
    last: Codes  # before a cut: what the output up to there ends with, ANYTHING or NO_CUT
    single: Flags  # it becomes exactly one character, unless joined to a NO_CUT one after it
    # Rows (x, y): where output starts with x, what follows may turn that into y, and so on.
    may_become: Codes | None = None
    cuts_after_other_planes: bool = True  # False if such a character can join the next one


class Prefixes(NamedTuple):
    """Puts text before each piece that does not continue another."""

    unless: str = ""  # not before a piece that starts with this character


class Strips(NamedTuple):
    """Shortens or drops runs of some characters, but a leading one only as their context says.

    At the left edge of a piece that continues another, that context is some other character.
    A run that is not at a real edge of its piece keeps its first character.
    """

    codes: Codes


class Splits(NamedTuple):
    automaton: Automaton
    behavior: Behavior
    invert: bool = False


class Replaces(NamedTuple):
    automaton: Automaton
    content: str


class FindsTokens(NamedTuple):
    """Cuts out added tokens. Each flag says that at least one token has it."""

    spellings: Vocabulary
    single_word: bool
    lstrip: bool
    rstrip: bool


class Opaque(NamedTuple):
    """Nothing is known, so text that reaches it in one piece is never cut."""

    splits: bool = False


Effect = Maps | Prefixes | Strips | Splits | Replaces | FindsTokens | Opaque


class Step(NamedTuple):
    stage: Stage
    effects: tuple[Effect, ...]  # together they do what the stage does
    part: Part | None  # what it was compiled from; None for added tokens


class Separates(NamedTuple):
    """A model that encodes both sides of a position apart, unless one token could span it."""

    tokens: Vocabulary
    skip: bytes  # flags the ids that text never forms
    unknown_before: bool  # whether that still holds after a character without a token
    unknown_after: bool

"""Compiles an automaton for the chunks that every stage would leave as they are, in one piece.

Most chunks are such, and one pass that recognizes them spares a pass for each split.
"""

from typing import NamedTuple

import numpy as np

from ctok.compile.cuts.rules import labels_of
from ctok.compile.steps import PLANE, FindsTokens, Splits, Step
from ctok_core.char_table import CharTable
from ctok_core.stages.matcher import AutomatonMatcher

# Beyond these, loading would take long.
_MOST_SPLITS = 8
_MOST_MOVES = 1 << 13


class _Progress(NamedTuple):
    """What one split makes of the text so far."""

    state: int  # of the match that began with the text, or 0
    is_gap: bool  # no character could begin a match

    @property
    def may_be_whole(self) -> bool:
        return self.state != 0 or self.is_gap


class _Column(NamedTuple):
    """A class of characters that every stage treats alike."""

    labels: tuple[int, ...]  # its class in each split
    is_barred: bool  # it can begin an added token, or lies beyond the first plane


_State = tuple[_Progress, ...]  # of each split
_DEAD: _State = ()


def compile_bypass(steps: list[Step]) -> AutomatonMatcher | None:
    """Return None where a stage may rewrite the text, or where there is little to spare."""
    effects = [effect for step in steps for effect in step.effects]
    splits = [effect for effect in effects if isinstance(effect, Splits)]
    finders = [effect for effect in effects if isinstance(effect, FindsTokens)]
    if not 2 <= len(splits) <= _MOST_SPLITS or len(splits) + len(finders) < len(effects):
        return None
    classes, columns = _joint_classes(splits, finders)
    automata = [split.automaton for split in splits]
    may_begin = [np.count_nonzero(each.moves[each.entries], axis=0) for each in automata]

    def after(state: _State, column: _Column) -> _State:
        if state == _DEAD or column.is_barred:
            return _DEAD
        following = tuple(
            _Progress(int(each.moves[now.state, label]), now.is_gap and not begins[label])
            for each, begins, now, label in zip(
                automata, may_begin, state, column.labels, strict=True
            )
        )
        return following if all(progress.may_be_whole for progress in following) else _DEAD

    states = [_DEAD, tuple(_Progress(1, True) for _ in splits)]
    numbers = {state: number for number, state in enumerate(states)}
    moves = []
    for state in states:
        for column in columns:
            following = after(state, column)
            if following not in numbers:
                numbers[following] = len(states)
                states.append(following)
            moves.append(numbers[following])
        moves.append(0)
        if len(moves) > _MOST_MOVES:
            return None
    accepts = np.zeros((len(states), len(columns) + 1), np.bool_)
    accepts[2:, -1] = [all(map(_is_one_piece, splits, state)) for state in states[2:]]
    entries = [1] * (len(columns) + 1)
    return AutomatonMatcher(
        classes, np.array(moves, np.uint16).tobytes(), accepts.tobytes(), entries
    )


def _joint_classes(
    splits: list[Splits], finders: list[FindsTokens]
) -> tuple[CharTable, list[_Column]]:
    bars = np.zeros(PLANE + 1, np.uint16)
    bars[[PLANE, *(min(ord(text[0]), PLANE) for each in finders for text in each.spellings)]] = 1
    labels = np.array([*(labels_of(split.automaton.classes, 0) for split in splits), bars])
    starts = np.append(0, np.flatnonzero((labels[:, 1:] != labels[:, :-1]).any(axis=0)) + 1)
    numbers: dict[tuple[int, ...], int] = {}
    values = [numbers.setdefault(tuple(key), len(numbers)) for key in labels.T[starts].tolist()]
    table = CharTable(starts.astype(np.uint32).tobytes(), np.array(values, np.uint16).tobytes())
    return table, [_Column(key[:-1], key[-1] == 1) for key in numbers]


def _is_one_piece(split: Splits, progress: _Progress) -> bool:
    is_match = bool(split.automaton.accepts[progress.state, -1])
    is_removed = split.behavior == "Removed" and is_match != split.invert
    return (is_match or progress.is_gap) and not is_removed

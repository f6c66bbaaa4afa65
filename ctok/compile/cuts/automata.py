"""What a pattern's automaton says about cuts."""

import string
from typing import NamedTuple

import numpy as np

from ctok.compile.cuts.rules import Indices, Rules, distinct, labels_of
from ctok.compile.steps import Automaton, Flags

_MARKS = list(string.punctuation.encode())


class Matching(NamedTuple):
    """By class. "Safe" means that both sides apart have the same matches as the whole."""

    safe: Flags  # [a, b]
    safe_if_followed: Flags  # [a, b], before a solid character
    safe_if_preceded: Flags  # [a, b], only after a leading character
    leading: Flags
    sure: Flags  # it is always part of a match
    never: Flags


def study(automaton: Automaton, rules: Rules) -> tuple[Rules, Matching]:
    """Refine the classes by the automaton's, and describe its matches in their terms."""
    moves, accepts = automaton.moves[:, :-1].astype(np.intp), automaton.accepts[:, :-1]
    accepts_at_end = automaton.accepts[:, -1]
    state_count, count = moves.shape
    rules, columns = rules.refined(labels_of(automaton.classes, anything=count))

    # An attempt in state s at the cut must end as it would at the end of the text: the same
    # answer before b, and no later match.
    same_answer = accepts == accepts_at_end[:, None]
    solid_columns = columns[rules.solid]
    dies_at_solid = ((moves > 0) | accepts)[:, solid_columns].sum(axis=1) == 0
    after = np.zeros((count + 1, state_count), np.bool_)  # [a, s]: a can lead to s
    after[np.arange(count), moves] = True
    after[count] = after.any(axis=0)
    after[:, 0] = False

    def by_class(pairs: Flags) -> Flags:
        padded = np.zeros((count + 1, count + 1), np.bool_)
        padded[: len(pairs), :count] = pairs
        return padded[np.ix_(columns, columns)]

    # The attempt that starts at the cut must go as it would at the start of the text.
    entries = automaton.entries
    same_start = moves[entries] == moves[1]
    same_start[count] = same_start.all(axis=0)
    ends = same_answer & (moves == 0)
    safe = same_start & ~(after @ ~ends)
    is_sure = _sure_to_match(moves, automaton.accepts)
    sure = np.append(is_sure[moves[entries]].all(axis=0), False)
    # [p, a]: a surely goes on with the match that has p, so no attempt starts at a.
    goes_on = sure[:, None] & ~(after @ (accepts & ~is_sure[moves]))
    # A mark may begin a word, but not where it is part of a run. Take the cuts that hold after a
    # space, and then find the other characters after which they all hold.
    marks, space = distinct(columns[rules.labels[_MARKS]])[0], columns[rules.labels[ord(" ")]]
    marks = marks[goes_on[space, marks]]
    gained = np.zeros((count, count), np.bool_)
    gained[marks] = ends[moves[after[space]][:, marks]].all(axis=0) & ~safe[marks]
    gained &= same_start[:count]
    marks = marks[gained[marks].any(axis=1)]
    spoils = (~ends @ gained.T)[moves[:, marks], marks].any(axis=1)  # by the state before the mark
    leading = goes_on[:, marks].all(axis=1) & ~(after @ spoils) & (len(marks) > 0)

    never = np.count_nonzero(after, axis=1) == 0
    return rules, Matching(
        by_class(safe),
        by_class(same_start & ~(after @ ~(same_answer & dies_at_solid[moves]))),
        by_class(gained),
        leading[columns],
        sure[columns],
        never[columns],
    )


def _sure_to_match(moves: Indices, accepts: Flags) -> Flags:
    """Return the states from which every text leads to a match."""
    sure = accepts[:, -1].copy()
    while True:
        still: Flags = sure & (accepts[:, :-1] | sure[moves]).all(axis=1)
        if (still == sure).all():
            return still
        sure = still

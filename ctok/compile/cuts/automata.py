"""What a pattern's automaton says about cuts."""

from typing import NamedTuple

import numpy as np

from ctok.compile.cuts.rules import Indices, Rules, labels_of
from ctok.compile.steps import Automaton, Flags


class Matching(NamedTuple):
    """By class. "Safe" means that both sides apart have the same matches as the whole."""

    safe: Flags  # [a, b]
    safe_if_followed: Flags  # [a, b], before a solid character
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

    def holds_after(good: Flags) -> Flags:
        pairs = np.zeros((count + 1, count + 1), np.bool_)
        pairs[:, :count] = ~(after @ ~good)
        return pairs[np.ix_(columns, columns)]

    sure = np.append(_sure_to_match(moves, automaton.accepts)[moves[1]], False)
    never = np.count_nonzero(after, axis=1) == 0
    return rules, Matching(
        holds_after(same_answer & (moves == 0)),
        holds_after(same_answer & dies_at_solid[moves]),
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

"""Chooses among the safe cuts, and packs them into the scanner's 16 classes."""

import string

import numpy as np

from ctok.compile.cuts.rules import Rules, distinct, labels_of
from ctok.compile.steps import ANYTHING, Flags
from ctok.unicode.sets import whitespace
from ctok_core.char_table import CharTable

CLASSES = 16
# Roughly how often characters occur, for deciding which cuts to give up.
_WEIGHTS = {string.printable: 1, string.ascii_lowercase + "\n.,": 10, " ": 60}
_OTHER_WEIGHT = 0.002


def scanner_tables(rules: Rules) -> tuple[CharTable, bytes]:
    """Return the classes and the pairs that a Cutter takes."""
    rules = _worthwhile(rules).simplified()
    while len(rules.solid) > CLASSES:
        rules = _with_fewer_classes(rules)
    order = np.arange(len(rules.solid))
    order[[0, rules.anything]] = rules.anything, 0  # the scanner gives other planes class 0
    rules = rules.picked(order.astype(np.uint16).take(rules.labels), order)

    starts = np.append(0, np.flatnonzero(rules.labels[1:] != rules.labels[:-1]) + 1)
    classes = CharTable(starts.astype(np.uint32).tobytes(), rules.labels[starts].tobytes())
    matrices = (rules.always, rules.followed & ~rules.always, rules.preceded & ~rules.always)
    sets = np.pad([rules.solid, rules.leading], [(0, 0), (0, CLASSES - len(order))])
    return classes, b"".join(map(_packed, matrices)) + (255 * sets).astype(np.uint8).tobytes()


def _worthwhile(rules: Rules) -> Rules:
    """Leave a space with the word after it, and other whitespace together: fewer chunks."""
    labels = labels_of(whitespace().table(), anything=0)
    labels[ord(" ")] = 2
    rules, kinds = rules.refined(labels)
    is_blank, is_space = kinds > 0, kinds == 2
    needs_solid = (rules.followed != rules.always).any()
    # Two cuts must not each rely on the character that the other takes away.
    relied_on = (rules.followed & ~rules.always).T.any(axis=1, keepdims=True)
    preceded = rules.preceded & ~relied_on
    return rules._replace(
        preceded=preceded,
        leading=rules.leading & preceded.any(),
        always=rules.always & ~is_space[:, None] & ~np.outer(is_blank, is_blank),
        followed=rules.followed & ~np.outer(is_space, ~is_space),
        solid=~is_blank & (rules.solid | ~needs_solid),
        fresh=np.zeros_like(rules.fresh),
    )


def _with_fewer_classes(rules: Rules) -> Rules:
    """Join some of the classes whose joining loses the fewest cuts."""
    count = len(rules.solid)
    weights = np.bincount(rules.labels[:ANYTHING], minlength=count) * _OTHER_WEIGHT
    for characters, weight in _WEIGHTS.items():
        np.add.at(weights, rules.labels[list(characters.encode())], weight)
    rules = Rules._make(part.copy() for part in rules)
    cuts = np.column_stack([*rules.sides(), rules.solid, rules.leading])
    worth = np.append(np.tile(weights, len(rules.sides())), [1, 1])
    lost = weights[:, None] * np.einsum("ik,jk->ij", cuts * worth, ~cuts)
    lost = lost + lost.T + np.where(np.tri(count), np.inf, 0)

    joined_to = np.arange(count)
    for _ in range(min(count - CLASSES, count // 3)):
        keep, drop = divmod(int(lost.argmin()), count)
        joined_to[drop] = keep
        for flags in (*rules.sides(), rules.solid, rules.leading):
            flags[keep] &= flags[drop]
        lost[[keep, drop]] = lost[:, [keep, drop]] = np.inf
    kept, numbers = distinct(joined_to)
    return rules.picked(numbers.astype(np.uint16).take(rules.labels), kept)


def _packed(pairs: Flags) -> bytes:
    """Return the low bytes of all rows of bits, and then the high ones."""
    padded = np.pad(pairs, (0, CLASSES - len(pairs)))
    return np.packbits(padded, axis=1, bitorder="little").T.tobytes()

"""Builds the DFA that finds the match a backtracking engine would find.

A DFA state is a list of NFA nodes, best first. Moves are worked out for all classes at once,
with masks of the classes that may come next, which gives one character of lookahead for free.
For one of lookbehind, a state also has what the pattern asks about the last character.
"""

import numpy as np

from ctok.compile.steps import Automaton
from ctok.patterns.alphabet import Alphabet, set_bits
from ctok.patterns.tree import (
    Atomic,
    Capture,
    Choice,
    Concat,
    Look,
    Node,
    Repeat,
    may_be_empty,
    walk,
)
from ctok.unicode.sets import CharSet
from ctok_core.char_table import CharTable

MAX_STATES = 5000
MAX_WORK = 500_000  # steps of construction, and again of minimization

# An NFA node is (FORK, better node, worse node), the MATCH, or else (kind, mask, next node).
READ, PEEK, PEEK_BACK, FORK, MATCH = range(5)

State = tuple[tuple[int, ...], int]  # NFA nodes, and a column like that of the last character
DEAD: State = ((), 0)
Row = tuple[list[int], int]  # the next state for each column, and a mask of those that accept


class Inexpressible(Exception):
    """The pattern needs a backtracking engine, or too large a table."""


class Builder:
    def __init__(self, alphabet: Alphabet) -> None:
        self.masks = alphabet.masks
        self.width = alphabet.size + 1
        self.all_columns = (1 << self.width) - 1
        self.nodes = [(MATCH, 0, 0)]
        self.work = 0

    def spend(self, work: int) -> None:
        self.work += work
        if self.work > MAX_WORK:
            raise Inexpressible

    def add(self, kind: int, first: int, second: int) -> int:
        self.nodes.append((kind, first, second))
        return len(self.nodes) - 1

    def compile(self, node: Node, then: int) -> int:
        """Return the NFA node that matches `node` and goes on to `then`."""
        self.spend(10)
        match node:
            case CharSet():
                return self.add(READ, self.masks[node], then)
            case Concat(items):
                for item in reversed(items):
                    then = self.compile(item, then)
                return then
            case Choice(items):
                entry = self.compile(items[-1], then)
                for item in reversed(items[:-1]):
                    entry = self.add(FORK, self.compile(item, then), entry)
                return entry
            case Capture(body):
                return self.compile(body, then)
            case Look(behind=False):
                return self.add(PEEK, self.lookahead(node), then)
            case Look(body, negative):
                mask = self.one_character(body) ^ (self.all_columns if negative else 0)
                return self.add(PEEK_BACK, mask, then)
            case Repeat() if node.most == 1 or not may_be_empty(node.body):
                return self.compile_repeat(node, then, then)
            case Atomic(Repeat(CharSet() as chars, lazy=False) as repeat):
                other = self.add(PEEK, self.all_columns & ~self.masks[chars], then)
                return self.compile_repeat(repeat, then, other)
        raise Inexpressible

    def compile_repeat(self, node: Repeat, when_full: int, when_short: int) -> int:
        def fork(again: int) -> tuple[int, int, int]:
            return (FORK, when_short, again) if node.lazy else (FORK, again, when_short)

        required = node.least
        if node.most is None:
            entry = self.add(FORK, 0, 0)
            body = self.compile(node.body, entry)
            self.nodes[entry] = fork(body)
            if required:
                entry, required = body, required - 1
        else:
            entry = when_full
            for _ in range(node.most - node.least):
                entry = self.add(*fork(self.compile(node.body, entry)))
        for _ in range(required):
            entry = self.compile(node.body, entry)
        return entry

    def lookahead(self, node: Node) -> int:
        """Return the columns before which `node` matches, if the next character settles that."""
        self.spend(1)
        match node:
            case CharSet():
                return self.masks[node]
            case Choice(items):
                mask = 0
                for item in items:
                    mask |= self.lookahead(item)
                return mask
            case Capture(body) | Repeat(body, 1):
                return self.lookahead(body)
            case Look(body, negative, behind=False):
                return self.lookahead(body) ^ (self.all_columns if negative else 0)
        raise Inexpressible

    def one_character(self, node: Node) -> int:
        """Return the columns that `node` matches, if it always takes one character."""
        if not all(isinstance(part, CharSet | Choice | Capture) for part in walk(node)):
            raise Inexpressible
        return self.lookahead(node)

    def stand_ins(self) -> list[int]:
        """Return for each column the first that no lookbehind tells from it."""
        masks = {mask for kind, mask, _ in self.nodes if kind == PEEK_BACK}
        self.spend(len(masks) * self.width)
        firsts: dict[tuple[int, ...], int] = {}
        return [
            firsts.setdefault(tuple(mask >> column & 1 for mask in masks), column)
            for column in range(self.width)
        ]

    def follow(self, nodes: tuple[int, ...], previous: int) -> tuple[list[list[int]], int]:
        """Return the NFA nodes that each column leads to, and the columns that accept."""
        targets: list[list[int]] = [[] for _ in range(self.width)]
        seen: dict[int, int] = {}
        accepts, work = 0, self.width
        pending = [(number, self.all_columns) for number in reversed(nodes)]
        while pending:
            number, columns = pending.pop()
            work += 1
            columns &= ~(accepts | seen.get(number, 0))  # a match beats everything after it
            if not columns:
                continue
            seen[number] = seen.get(number, 0) | columns
            kind, first, second = self.nodes[number]
            if kind == READ:
                self.spend((columns & first).bit_count())
                for column in set_bits(columns & first):
                    targets[column].append(second)
            elif kind == PEEK:
                pending.append((second, columns & first))
            elif kind == PEEK_BACK:
                pending.append((second, columns if first >> previous & 1 else 0))
            elif kind == FORK:
                pending += (second, columns), (first, columns)
            else:
                accepts |= columns
        self.spend(work)
        return targets, accepts

    def determinize(self, entry: int) -> tuple[list[Row], list[int]]:
        """Return a row for each state, and the state to start in after each column."""
        stand_ins = self.stand_ins()
        starts = [((entry,), column) for column in stand_ins]
        states = list(dict.fromkeys([DEAD, starts[-1], *starts]))
        numbers = {state: number for number, state in enumerate(states)}
        rows = []
        for state in states:
            targets, accepts = self.follow(*state)
            moves = []
            for nodes, column in zip(targets, stand_ins, strict=True):
                target = (tuple(nodes), column) if nodes else DEAD
                if target not in numbers:
                    numbers[target] = len(states)
                    states.append(target)
                moves.append(numbers[target])
            rows.append((moves, accepts))
            if len(states) > MAX_STATES:
                raise Inexpressible
        return rows, [numbers[start] for start in starts]


def _live_states(rows: list[Row]) -> set[int]:
    sources: list[list[int]] = [[] for _ in rows]
    for state, (moves, _) in enumerate(rows):
        for target in set(moves):
            sources[target].append(state)
    pending = [state for state, (_, accepts) in enumerate(rows) if accepts]
    live = set(pending)
    while pending:
        found = set(sources[pending.pop()]) - live
        live |= found
        pending += found
    return live


def _equivalent_states(rows: list[Row]) -> list[int]:
    """Renumber the states so that equivalent ones share a number (Moore's algorithm)."""
    live = _live_states(rows) | {1}
    groups = [int(state in live) for state in range(len(rows))]
    for _ in range(MAX_WORK // (len(rows) * (len(rows[0][0]) + 4))):
        numbers: dict[tuple[int, ...], int] = {}
        refined = [
            numbers.setdefault((group, accepts, *map(groups.__getitem__, moves)), len(numbers))
            for group, (moves, accepts) in zip(groups, rows, strict=True)
        ]
        if refined == groups:
            return groups
        groups = refined
    # Long counted repeats take a round for each count, and have little to merge.
    distinct = {state: number for number, state in enumerate(sorted(live), 1)}
    return [distinct.get(state, 0) for state in range(len(rows))]


def build_automaton(tree: Node, alphabet: Alphabet) -> Automaton | None:
    """Return None if no DFA of a reasonable size does what the pattern does."""
    if may_be_empty(tree):
        return None
    builder = Builder(alphabet)
    try:
        rows, entries = builder.determinize(builder.compile(tree, 0))
    except Inexpressible:
        return None
    groups = _equivalent_states(rows)
    merged = dict(zip(groups, rows, strict=True)).values()
    # Classes that every state treats alike share a column.
    cells = [
        [2 * groups[target] + (accepts >> column & 1) for column, target in enumerate(moves)]
        for moves, accepts in merged
    ]
    cells.append([2 * groups[state] for state in entries])
    *by_class, at_end = zip(*cells, strict=True)
    columns: dict[tuple[int, ...], int] = {}
    column_of = [columns.setdefault(column, len(columns)) for column in by_class]
    table = np.array([*columns, at_end], np.uint16).T.copy()
    labels = np.array(column_of, np.uint16)[alphabet.labels]
    classes = CharTable(alphabet.starts.tobytes(), labels.tobytes())
    targets = (table >> 1).astype(np.uint16)
    return Automaton(classes, targets[:-1], (table[:-1] & 1).astype(np.bool_), targets[-1])

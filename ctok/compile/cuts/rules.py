"""Which cuts are safe at one point of the pipeline, by classes of characters.

A cut between the characters a and b is safe if the rest of the pipeline gives the same tokens for
both sides apart as for the whole, the right side being marked as continuing the left.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ctok.compile.steps import ANYTHING, Flags
from ctok_core.char_table import CharTable

Indices = NDArray[np.intp]
Labels = NDArray[np.unsignedinteger[Any]]  # one for each code below PLANE, and one for ANYTHING


class Rules(NamedTuple):
    labels: Labels  # each character's class; ANYTHING is alone in its own
    always: Flags  # [a, b]: safe inside a piece
    followed: Flags  # [a, b]: safe inside a piece if a solid character comes next in it
    solid: Flags
    fresh: Flags  # [b]: safe where a piece begins with b, and is wrongly marked as continuing
    preceded: Flags  # [a, b]: also safe inside a piece if a leading character comes before a in it
    leading: Flags

    @property
    def anything(self) -> int:
        return int(self.labels[ANYTHING])

    def sides(self) -> list[Flags]:
        """Return views of all the pairs, by the left class and by the right."""
        matrices = (self.always, self.followed, self.preceded)
        return [side for pairs in matrices for side in (pairs, pairs.T)]

    def picked(self, labels: Labels, classes: Indices) -> "Rules":
        """Return rules for new classes, each of which behaves as one of the old."""
        pairs = np.ix_(classes, classes)
        return Rules(
            labels,
            self.always[pairs],
            self.followed[pairs],
            self.solid[classes],
            self.fresh[classes],
            self.preceded[pairs],
            self.leading[classes],
        )

    def refined(self, labels: Labels) -> "tuple[Rules, Indices]":
        """Split the classes by other labels too, and return the other label of each."""
        count = int(labels.max()) + 1
        # Classes come in long runs, so look only at where one starts.
        changes = (labels[1:] != labels[:-1]) | (self.labels[1:] != self.labels[:-1])
        starts = np.append(0, np.flatnonzero(changes) + 1)
        keys, numbers = distinct(self.labels[starts].astype(np.intp) * count + labels[starts])
        joint = numbers.astype(np.uint16).repeat(np.diff(starts, append=len(labels)))
        return self.picked(joint, keys // count), keys % count

    def simplified(self) -> "Rules":
        """Join the classes that behave alike."""
        is_anything = np.arange(len(self.solid)) == self.anything
        traits = np.column_stack([*self.sides(), self.solid, self.leading, self.fresh, is_anything])
        firsts: dict[bytes, int] = {}
        twins = [firsts.setdefault(row.tobytes(), i) for i, row in enumerate(traits)]
        kept, numbers = distinct(np.array(twins))
        return self.picked(numbers.astype(np.uint16).take(self.labels), kept)

    def limited(self, pairs: Flags) -> "Rules":
        """Keep only the cuts between these pairs."""
        return self._replace(
            always=self.always & pairs,
            followed=self.followed & pairs,
            preceded=self.preceded & pairs,
        )

    def unconditional(self, always: Flags, fresh: Flags) -> "Rules":
        """Return rules with these cuts, and none that depend on a third character."""
        none = np.zeros_like(always)
        return self._replace(always=always, followed=always, preceded=none, fresh=fresh)


def distinct(keys: Indices) -> tuple[Indices, Indices]:
    """Return the distinct values of small keys, and each key's place among them."""
    present = np.bincount(keys) > 0
    return np.flatnonzero(present), (present.cumsum() - 1)[keys]


def labels_of(table: CharTable, anything: int) -> Labels:
    return np.append(np.frombuffer(table.basic_plane(), np.uint16), np.uint16(anything))

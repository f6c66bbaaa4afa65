"""Groups the characters that a pattern cannot tell apart into classes."""

import numpy as np

from ctok.patterns.tree import Node, walk
from ctok.unicode.sets import CODE_LIMIT, CharSet

MAX_SETS = 2000


class Alphabet:
    """The code points from `starts[i]` to the next start are of class `labels[i]`.

    Bit c of `masks[chars]` says that class c lies in that set.
    """

    def __init__(self, tree: Node) -> None:
        sets = list(dict.fromkeys(node for node in walk(tree) if isinstance(node, CharSet)))
        if len(sets) > MAX_SETS:
            raise ValueError(f"it has more than {MAX_SETS:,} different characters and classes")
        edges = np.concatenate([CharSet([0, CODE_LIMIT]).edges, *(chars.edges for chars in sets)])
        edges.sort(kind="stable")
        self.starts = edges[:-1][edges[:-1] < edges[1:]]
        # Row i gets a bit for each set that holds the i-th range.
        toggles = np.zeros((len(self.starts) + 1, len(sets) // 64 + 1), "<u8")
        for number, chars in enumerate(sets):
            toggles[self.starts.searchsorted(chars.edges), number // 64] |= 1 << number % 64
        rows = np.bitwise_xor.accumulate(toggles[:-1])
        order = np.lexsort(rows.T)
        rows = rows[order]
        is_first = np.concatenate(([True], (rows[1:] != rows[:-1]).any(axis=1)))
        self.labels = np.empty(len(rows), np.intp)
        self.labels[order] = is_first.cumsum() - 1
        bits = np.unpackbits(rows[is_first].view(np.uint8), axis=1, bitorder="little")
        self.size = len(bits)
        masks = np.packbits(bits.T[: len(sets)], axis=1, bitorder="little")
        self.masks = {
            chars: int.from_bytes(mask.tobytes(), "little")
            for chars, mask in zip(sets, masks, strict=True)
        }


def set_bits(mask: int) -> list[int]:
    numbers = []
    while mask:
        numbers.append(mask.bit_length() - 1)
        mask ^= 1 << numbers[-1]
    return numbers

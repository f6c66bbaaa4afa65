"""The result of encoding many texts."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ctok_core.engine.rows import IdObjects, Rows


class Batch:
    """The ids of all texts in one flat array. Row i is `ids[starts[i]:starts[i + 1]]`."""

    __slots__ = ("_ints", "_rows", "ids", "starts")

    def __init__(self, rows: Rows, ints: "IdObjects[int]") -> None:
        self._rows, self._ints = rows, ints
        self.ids: NDArray[np.uint32] = np.frombuffer(rows, np.uint32)
        self.starts: NDArray[np.int64] = np.frombuffer(rows.row_starts(), np.int64)

    @property
    def lengths(self) -> NDArray[np.int64]:
        return np.diff(self.starts)

    def __len__(self) -> int:
        return len(self._rows)

    def __getitem__(self, row: int) -> NDArray[np.uint32]:
        if not -len(self) <= row < len(self):
            raise IndexError(f"the batch has {len(self)} rows, so there is no row {row}")
        row %= len(self)
        return self.ids[self.starts[row] : self.starts[row + 1]]

    def __iter__(self) -> Iterator[NDArray[np.uint32]]:
        return map(self.__getitem__, range(len(self)))

    def tolist(self) -> list[list[int]]:
        return self._ints.lists(self._rows)

    def __reduce__(self) -> tuple[Callable[..., "Batch"], tuple[Any, ...]]:
        return _unpickle, (self.ids.tobytes(), self.starts.tobytes(), len(self._ints))

    def __repr__(self) -> str:
        return f"<Batch of {len(self):,} texts, {len(self.ids):,} ids>"


def _unpickle(ids: bytes, starts: bytes, vocab_size: int) -> Batch:
    return Batch(Rows.of(ids, starts), IdObjects(vocab_size, int))

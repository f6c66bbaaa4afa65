"""What goes into `encode_batch`, and what comes out."""

import contextlib
import operator
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, Protocol, cast, overload

import numpy as np
from numpy.typing import NDArray

from ctok_core.corpus.arrow import ArrowTexts, export_rows
from ctok_core.engine.rows import Rows, Texts


class ArrowArray(Protocol):
    def __arrow_c_array__(self, requested_schema: Any = None) -> tuple[object, object]: ...


class ArrowStream(Protocol):
    def __arrow_c_stream__(self, requested_schema: Any = None) -> object: ...


def as_texts(texts: Iterable[str] | ArrowArray | ArrowStream) -> Texts:
    if hasattr(texts, "__arrow_c_array__") or hasattr(texts, "__arrow_c_stream__"):
        # To export Python strings, pandas needs pyarrow, and fails on a lone surrogate.
        with contextlib.suppress(ImportError, UnicodeEncodeError):
            return ArrowTexts(texts)
    if isinstance(texts, Mapping):  # Its keys would pass for texts.
        raise TypeError("expected texts, not a mapping; pass one of its columns")
    return Texts(cast(Iterable[str], texts))


class Batch:
    """The ids of all texts in one flat array. Row i is `ids[starts[i]:starts[i + 1]]`.

    It is also an Arrow list array that shares these ids. The row of an Arrow null has no ids,
    and is null there and None in `tolist()`.
    """

    __slots__ = ("_nulls", "_rows", "_starts", "ids", "starts")

    def __init__(self, rows: Rows, nulls: bytearray | None = None) -> None:
        """`nulls` has a flag for each row, and `rows` only those that are not flagged."""
        self._rows, self._starts = rows, rows.row_starts()
        self._nulls = nulls if nulls and len(nulls) > len(rows) else None
        if self._nulls:
            rows_before = np.append(0, np.cumsum(~self.nulls))
            self._starts = np.frombuffer(self._starts, np.int64)[rows_before].tobytes()
        self.ids: NDArray[np.uint32] = np.frombuffer(memoryview(rows), np.uint32)
        self.starts: NDArray[np.int64] = np.frombuffer(self._starts, np.int64)

    @property
    def lengths(self) -> NDArray[np.int64]:
        return np.diff(self.starts)

    @property
    def nulls(self) -> NDArray[np.bool_]:
        """Whether each row's text was null."""
        return np.array(self._nulls, np.bool_) if self._nulls else np.zeros(len(self), np.bool_)

    def __len__(self) -> int:
        return len(self.starts) - 1

    @overload
    def __getitem__(self, row: int) -> NDArray[np.uint32]: ...
    @overload
    def __getitem__(self, row: slice) -> list[NDArray[np.uint32]]: ...
    def __getitem__(self, row: int | slice) -> NDArray[np.uint32] | list[NDArray[np.uint32]]:
        if isinstance(row, slice):
            return [self[index] for index in range(len(self))[row]]
        if not -len(self) <= operator.index(row) < len(self):
            raise IndexError(f"the batch has {len(self)} rows, so there is no row {row}")
        row %= len(self)
        return self.ids[self.starts[row] : self.starts[row + 1]]

    def __iter__(self) -> Iterator[NDArray[np.uint32]]:
        return (self[row] for row in range(len(self)))

    def tolist(self) -> list[list[int] | Any]:
        lists = self._rows.lists()
        if not self._nulls:
            return lists
        present = iter(lists)
        return [None if is_null else next(present) for is_null in self._nulls]

    def __arrow_c_array__(self, requested_schema: object = None) -> tuple[object, object]:
        """Return capsules of a large_list<uint32>. Casting it is left to the consumer."""
        validity = np.packbits(~self.nulls, bitorder="little").tobytes() if self._nulls else None
        return export_rows(self._rows, self._starts, validity)

    def __reduce__(self) -> tuple[Callable[..., "Batch"], tuple[Any, ...]]:
        return _unpickle, (self.ids.tobytes(), self._rows.row_starts(), self._nulls)

    def __repr__(self) -> str:
        return f"<Batch of {len(self):,} texts, {len(self.ids):,} ids>"


def _unpickle(ids: bytes, starts: bytes, nulls: bytearray | None) -> Batch:
    return Batch(Rows.of(ids, starts), nulls)

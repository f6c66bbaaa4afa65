"""Writers of packed ids. Their files appear only if the `with` block ends without an error."""

import contextlib
import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from ctok.atomic import atomic_write
from ctok.corpus.sources import import_pyarrow

# Takes ids, and where each document ends among them.
Write = Callable[[NDArray[Any], NDArray[np.int64]], None]

_WRITE_BACK_BYTES = 8 << 20
_ROW_GROUP_IDS = 1 << 20


def starts_path(output: Path) -> Path:
    return output.with_suffix(".starts.npy")


@contextlib.contextmanager
def flat_writer(output: Path) -> Iterator[Write]:
    """Write the bare ids, and beside them where each document starts, and then their end."""
    with atomic_write(output) as ids_file, atomic_write(starts_path(output)) as starts_file:
        id_count = document_count = written_back = 0

        def write(ids: NDArray[Any], ends: NDArray[np.int64]) -> None:
            nonlocal id_count, document_count, written_back
            ids_file.write(ids.data)
            starts_file.write((ends + id_count).data)
            id_count += len(ids)
            document_count += len(ends)
            if (size := id_count * ids.itemsize) - written_back >= _WRITE_BACK_BYTES:
                _write_back(ids_file, written_back, size)
                written_back = size

        _write_header(starts_file, 0)
        starts_file.write(np.int64(0).tobytes())
        yield write
        starts_file.seek(0)
        _write_header(starts_file, document_count + 1)
        # The starts are put in place first, so nothing that can fail may be left to do here.
        ids_file.flush()
        os.fsync(ids_file.fileno())


@contextlib.contextmanager
def parquet_writer(output: Path, dtype: np.dtype[Any]) -> Iterator[Write]:
    """Write a row for each document, with its ids as a list in the column `input_ids`."""
    pyarrow = import_pyarrow(f"{output}: writing Parquet")
    parquet = import_pyarrow("Parquet", "pyarrow.parquet")
    schema = pyarrow.schema({"input_ids": pyarrow.list_(pyarrow.from_numpy_dtype(dtype))})

    def as_arrow(values: NDArray[Any]) -> Any:
        # pyarrow.array would import pandas, if it is installed, which costs much memory.
        kind, buffer = pyarrow.from_numpy_dtype(values.dtype), pyarrow.py_buffer(values)
        return pyarrow.Array.from_buffers(kind, len(values), [None, buffer])

    with atomic_write(output) as file, parquet.ParquetWriter(file, schema) as writer:
        waiting: list[Any] = []
        waiting_ids = 0

        def flush() -> None:
            nonlocal waiting_ids
            if waiting:
                writer.write_table(
                    pyarrow.Table.from_arrays([pyarrow.chunked_array(waiting)], schema=schema)
                )
            waiting.clear()
            waiting_ids = 0

        def write(ids: NDArray[Any], ends: NDArray[np.int64]) -> None:
            nonlocal waiting_ids
            offsets = as_arrow(np.append(0, ends)).cast(pyarrow.int32())
            waiting.append(pyarrow.ListArray.from_arrays(offsets, as_arrow(ids)))
            waiting_ids += len(ids) + len(ends)
            if waiting_ids >= _ROW_GROUP_IDS:
                flush()

        yield write
        flush()


def _write_header(file: BinaryIO, length: int) -> None:
    """NumPy pads the header so that the length can grow in place."""
    header = {"descr": "<i8", "fortran_order": False, "shape": (length,)}
    np.lib.format.write_array_header_1_0(file, header)


def _write_back(file: BinaryIO, start: int, end: int) -> None:
    """Have Linux start writing these bytes to the disk, so that the final sync is short."""
    if hasattr(os, "posix_fadvise"):
        os.posix_fadvise(file.fileno(), start, end - start, os.POSIX_FADV_DONTNEED)

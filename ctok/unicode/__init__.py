"""Unicode data as the reference libraries have it, whichever version the interpreter has.

Each file in `tables` holds named arrays of little-endian uint32, written by a script in `tools`.
"""

import os
from collections.abc import Mapping
from functools import cache

import msgspec
import numpy as np
from numpy.typing import ArrayLike, NDArray


def _path(name: str) -> str:
    return os.path.join(os.path.dirname(__file__), "tables", f"{name}.msgpack")


@cache
def load_tables(name: str) -> Mapping[str, NDArray[np.uint32]]:
    """Return the read-only, flat arrays of one file."""
    with open(_path(name), "rb") as file:
        tables = msgspec.msgpack.decode(file.read())
    return {key: np.frombuffer(data, "<u4") for key, data in tables.items()}


def save_tables(name: str, tables: Mapping[str, ArrayLike]) -> None:
    arrays = {key: np.asarray(table, "<u4").tobytes() for key, table in tables.items()}
    with open(_path(name), "wb") as file:
        file.write(msgspec.msgpack.encode(arrays))

"""Opening a corpus file, which may be compressed or a pipe."""

import codecs
import contextlib
import gzip
import importlib
import io
import os
import sys
import zlib
from collections.abc import Iterator
from types import ModuleType
from typing import Any, BinaryIO, cast

FilePath = str | os.PathLike[str]
STANDARD_INPUT = "-"

_GZIP_MAGIC = b"\x1f\x8b"
_ZSTD_MAGICS = (b"\x28\xb5\x2f\xfd", b"\x50\x2a\x4d\x18")  # pzstd starts with a skippable frame


def import_pyarrow(purpose: str, module: str = "pyarrow") -> ModuleType:
    try:
        return importlib.import_module(module)
    except ImportError:
        raise ImportError(f"{purpose} needs pyarrow; run pip install pyarrow") from None


def source_name(path: FilePath) -> str:
    return "standard input" if path == STANDARD_INPUT else os.fspath(path)


def not_utf8(name: str, first_line: int, error: UnicodeDecodeError) -> ValueError:
    line = first_line + error.object.count(b"\n", 0, error.start)
    return ValueError(
        f"{name}, line {line}: byte 0x{error.object[error.start]:02X} is not valid UTF-8;"
        " convert the text to UTF-8, for example with iconv"
    )


class Source:
    """An open file. `content` is decompressed, and `stored` is as it lies on the disk."""

    def __init__(self, name: str, stored: io.BufferedReader) -> None:
        self.name, self.stored = name, stored
        self._bytes_read = self._reported = 0
        magic = stored.peek(4)
        self.content: BinaryIO = stored
        if magic.startswith(_GZIP_MAGIC):
            self.content = cast(BinaryIO, gzip.GzipFile(fileobj=stored))
        elif magic.startswith(_ZSTD_MAGICS):
            pyarrow = import_pyarrow(f"{name}: reading zstd")
            self.content = io.BufferedReader(pyarrow.CompressedInputStream(stored, "zstd"))

    def read(self, size: int) -> bytes:
        """Read text, without a byte order mark at the start of the file."""
        is_first = not self._bytes_read
        data = self._counted(self.content.read(size))
        return data.removeprefix(codecs.BOM_UTF8) if is_first else data

    def read_line(self, limit: int) -> bytes:
        return self._counted(self.content.readline(limit))

    def progress(self) -> int:
        """Return how many stored bytes were read since the last call."""
        known = not self.stored.closed and self.stored.seekable()
        position = self.stored.tell() if known else self._bytes_read
        advance, self._reported = position - self._reported, position
        return advance

    def _counted(self, data: bytes) -> bytes:
        self._bytes_read += len(data)
        return data


@contextlib.contextmanager
def open_source(path: FilePath) -> Iterator[Source]:
    """Open a file or standard input. Damage found while reading it is a ValueError."""
    name = source_name(path)
    stored: io.BufferedReader[Any]
    with contextlib.ExitStack() as stack:
        if path == STANDARD_INPUT:
            stored = io.BufferedReader(cast(io.RawIOBase, sys.stdin.buffer))
            stack.callback(lambda: stored.closed or stored.detach())
        else:
            stored = stack.enter_context(open(path, "rb"))
        try:
            yield Source(name, stored)
        except (EOFError, OSError, zlib.error) as error:
            if getattr(error, "errno", None):  # the system failed, not the file's content
                raise
            raise ValueError(f"{name}: the file is damaged or cut short ({error})") from None

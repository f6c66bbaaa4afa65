"""Opening model files, and naming them in errors."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

FILE_SIZE_LIMIT = 512 << 20


class ModelFileError(ValueError):
    """A malformed or unsupported file. The message starts with its path."""


@contextlib.contextmanager
def naming(path: Path) -> Iterator[None]:
    """Put the path before the message of any ValueError that names no file yet."""
    try:
        yield
    except ModelFileError:
        raise
    except ValueError as error:
        raise ModelFileError(f"{path}: {error}") from None


def read_bytes(path: Path) -> bytes:
    size = path.stat().st_size
    if not path.is_file():
        raise ValueError("not a regular file")
    if size > FILE_SIZE_LIMIT:
        raise ValueError(f"{size >> 20:,} MiB is over the limit of {FILE_SIZE_LIMIT >> 20} MiB")
    return path.read_bytes()


def lines_of(data: bytes) -> list[str]:
    """Split at newlines only, since tokens may hold other line separators.

    Spaces at the end of a line and blank lines at the end of the file are dropped.
    """
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise ValueError(f"line {line} is not valid UTF-8; save the file as UTF-8") from None
    text = text.rstrip(" \t\r\n")
    if "\r" in text and "\n" not in text:
        raise ValueError("its lines end in CR alone; save the file with LF or CRLF")
    return [line.rstrip(" \t\r") for line in text.split("\n")]


def fits_on_a_line(text: str) -> bool:
    """Return whether `lines_of` would give this text back."""
    return "\n" not in text and not text.endswith((" ", "\t", "\r"))

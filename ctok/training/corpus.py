"""Reading a corpus in batches of bounded size."""

import codecs
import os
from collections.abc import Iterable, Iterator

FilePath = str | os.PathLike[str]
# Whole lines of UTF-8, each a text with its newline; or a list of texts.
Batch = bytes | memoryview | list[str]


def read_file(path: FilePath, batch_size: int) -> Iterator[Batch]:
    """Yield the texts of a file, about `batch_size` bytes at a time."""
    with open(path, "rb") as file:
        yield file.readline().removeprefix(codecs.BOM_UTF8)
        while block := file.read(batch_size):
            end = block.rfind(b"\n") + 1
            yield memoryview(block)[:end]  # a copy would keep the other threads waiting
            yield block[end:] + file.readline()


def in_batches(texts: Iterable[str], batch_size: int) -> Iterator[list[str]]:
    batch: list[str] = []
    size = 0
    for text in texts:
        if not isinstance(text, str):
            raise TypeError(
                f"every text must be a str, but one is {type(text).__name__}: {text!r:.60}"
            )
        batch.append(text)
        size += len(text) + 64  # about what a str costs besides its characters
        if size >= batch_size:
            yield batch
            batch, size = [], 0
    yield batch

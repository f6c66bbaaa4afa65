"""Reads text, JSON Lines and Parquet files, in blocks of bounded size."""

import contextlib
import errno
import os
import shutil
import stat
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, Literal, get_args

from ctok.corpus.blocks import Block, ColumnBlock, JsonBlock, TextBlock, WholeBlock, no_such_field
from ctok.corpus.sources import STANDARD_INPUT, FilePath, Source, import_pyarrow, open_source
from ctok_core.corpus.records import count_newlines

Format = Literal["text", "whole", "jsonl", "parquet"]
MIB = 1 << 20

_FORMAT_OF_SUFFIX: dict[str, Format] = {
    ".json": "jsonl",
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".parquet": "parquet",
    ".pq": "parquet",
}
_COMPRESSION_SUFFIXES = (".gz", ".gzip", ".zst", ".zstd")
_TABLE_SUFFIXES = (".csv", ".tsv")
_MOST_ROWS_AT_ONCE = 1024  # a dictionary-encoded column is far larger than its metadata says


def format_named(path: FilePath) -> Format:
    """Return the format that a file's name says."""
    return _FORMAT_OF_SUFFIX.get(_suffix(path), "text")


def _suffix(path: FilePath) -> str:
    name = Path(os.fspath(path).lower())
    return name.with_suffix("").suffix if name.suffix in _COMPRESSION_SUFFIXES else name.suffix


class Corpus:
    """The documents of some files. Iterating gives each as a str; `blocks` is much faster.

    In text, a document is a line that is not blank; with `keep_newlines`, any line as it stands.
    A line or whole file of over `max_document_mib` is refused, which bounds the memory needed.
    """

    def __init__(
        self,
        files: FilePath | Iterable[FilePath],
        *,
        format: Format | None = None,
        field: str = "text",
        keep_newlines: bool = False,
        max_document_mib: int | None = None,
    ) -> None:
        if format is not None and format not in get_args(Format):
            raise ValueError(f"format is {format!r}; it must be one of {get_args(Format)}")
        if max_document_mib is not None and max_document_mib < 1:
            raise ValueError(f"max_document_mib is {max_document_mib}; it must be at least 1")
        self.paths = [files] if isinstance(files, str | os.PathLike) else list(files)
        self._format, self._field, self._keep_newlines = format, field, keep_newlines
        self._limit = None if max_document_mib is None else max_document_mib * MIB
        # Looking at every file now spares a long run that would fail at its last one.
        sizes = [_stored_size(path) for path in self.paths]
        self.stored_size = None if None in sizes else sum(filter(None, sizes))

    def __iter__(self) -> Iterator[str]:
        return (text for block in self.blocks() for _, text in block.numbered())

    def blocks(self, size: int = MIB) -> Iterator[Block]:
        """Yield blocks of whole documents, of about `size` bytes each."""
        for path in self.paths:
            format = self._format or format_named(path)
            if not self._format and _suffix(path) in _TABLE_SUFFIXES:
                raise ValueError(
                    f"{os.fspath(path)} is a table; convert it to JSON Lines or Parquet,"
                    " or take its lines as they are with --format text"
                )
            with open_source(path) as source:
                if format == "parquet":
                    yield from self._column_blocks(source, size)
                elif format == "jsonl":
                    yield from (JsonBlock(*part, self._field) for part in self._parts(source, size))
                elif self._field != "text":
                    raise ValueError(
                        f"{source.name} is read as plain text, which has no field"
                        f" {self._field!r}; give its format with --format"
                    )
                elif format == "whole":
                    yield self._whole_block(source)
                else:
                    parts = self._parts(source, size, self._keep_newlines)
                    yield from (TextBlock(*part, self._keep_newlines) for part in parts)

    def _parts(
        self, source: Source, size: int, verbatim: bool = False
    ) -> Iterator[tuple[str, int, int, int, bytes]]:
        """Yield a block's common fields and its lines, which end in one LF unless `verbatim`.

        Even then a file saved with CRLF throughout reads as if it had been saved with LF.
        """
        line, drops_cr = 1, not verbatim
        while data := source.read(min(size, self._limit or size)):
            rest = source.read_line(self._limit + 2 if self._limit else -1)
            begun = len(data) - data.rfind(b"\n") - 1
            if line == 1 and begun == len(data) and not rest.endswith(b"\n") and b"\r" in data:
                raise ValueError(
                    f"{source.name}: its lines end in CR alone; save it with LF or CRLF"
                )
            if self._limit and begun + len(rest.rstrip(b"\r\n")) > self._limit:
                raise self._too_long(f"{source.name}, line {line + count_newlines(data)}")
            data = b"".join((data, rest, b"" if verbatim or rest.endswith(b"\n") else b"\n"))
            if line == 1 and b"\r" in data:
                drops_cr |= data.count(b"\r\n") == count_newlines(data)
            if drops_cr and b"\r" in data:
                data = data.replace(b"\r\n", b"\n")
            yield source.name, line, len(data), source.progress(), data
            line += count_newlines(data)

    def _whole_block(self, source: Source) -> Block:
        data = source.read(self._limit or -1)
        if source.read(1):
            raise self._too_long(source.name)
        return WholeBlock(source.name, 1, len(data), source.progress(), data)

    def _column_blocks(self, source: Source, size: int) -> Iterator[Block]:
        row = 1
        for column, stored_size in _parquet_columns(source, self._field, size):
            if self._limit and column.nbytes > self._limit:
                for number, text in enumerate(column, row):
                    if text.is_valid and text.as_buffer().size > self._limit:
                        raise self._too_long(f"{source.name}, row {number}")
            yield ColumnBlock(source.name, row, column.nbytes, stored_size, column, self._field)
            row += len(column)

    def _too_long(self, place: str) -> ValueError:
        return ValueError(
            f"{place}: the document is over {(self._limit or 0) // MIB} MiB; split it,"
            " or allow more memory with --max-document-mib"
        )


def _stored_size(path: FilePath) -> int | None:
    if path == STANDARD_INPUT:
        return None
    status = os.stat(path)
    if stat.S_ISDIR(status.st_mode):
        raise IsADirectoryError(errno.EISDIR, "Give the files, not their folder", os.fspath(path))
    return status.st_size if stat.S_ISREG(status.st_mode) else None


def _parquet_columns(source: Source, field: str, size: int) -> Iterator[tuple[Any, int]]:
    """Yield a column as arrays of about `size` bytes, each with its share of the file's size."""
    pyarrow = import_pyarrow(f"{source.name}: reading Parquet")
    parquet = import_pyarrow("Parquet", "pyarrow.parquet")
    with contextlib.ExitStack() as stack:
        file = source.content
        if file is not source.stored or not file.seekable():  # Parquet is read from its end
            file = stack.enter_context(tempfile.TemporaryFile())
            shutil.copyfileobj(source.content, file)
        file.seek(0, os.SEEK_END)
        stored_size = source.progress()
        try:
            reader = parquet.ParquetFile(file, buffer_size=MIB, pre_buffer=False)
            schema, metadata = reader.schema_arrow, reader.metadata
            if field not in schema.names:
                raise ValueError(f"{source.name}: {no_such_field(field, schema.names)}")
            kind = getattr(schema.field(field).type, "value_type", schema.field(field).type)
            if schema.field(field).type.num_fields or "string" not in str(kind):
                raise ValueError(
                    f"{source.name}: {field!r} holds {schema.field(field).type}, not strings;"
                    " name the text's column with --field"
                )
            for index in range(metadata.num_row_groups):
                group = metadata.row_group(index)
                rows = size * group.num_rows // max(group.total_byte_size, 1)
                rows = min(max(rows, 1), _MOST_ROWS_AT_ONCE)
                for batch in reader.iter_batches(rows, [index], [field], use_threads=False):
                    column = batch.column(0)
                    if pyarrow.types.is_dictionary(column.type):
                        column = column.dictionary_decode()
                    yield column, stored_size * len(column) // metadata.num_rows
        except pyarrow.ArrowInvalid as error:
            raise ValueError(f"{source.name}: not a sound Parquet file ({error})") from None

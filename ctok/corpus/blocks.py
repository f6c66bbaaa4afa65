"""A block is some of a file's documents, read but not yet parsed.

Each kind has a fast way to give its texts to the engine, and a plain one that knows each
document's line. The plain one says what is wrong, and where, when the fast one fails.
"""

import io
import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, ClassVar, TypeVar

import msgspec

from ctok.corpus.sources import not_utf8
from ctok_core.corpus.arrow import ArrowTexts
from ctok_core.corpus.records import JsonStrings, Lines
from ctok_core.engine.rows import Texts

Result = TypeVar("Result")


@dataclass(frozen=True)
class Block(ABC):
    name: str  # of the file
    first: int  # the number of the first line or row, from 1
    size: int  # in memory
    stored_size: int  # its share of the file, for progress
    unit: ClassVar[str] = "line"

    @abstractmethod
    def numbered(self) -> Iterator[tuple[int, str]]:
        """Yield each document after its line or row, or raise a ValueError that names one."""

    @abstractmethod
    def _texts(self) -> Texts: ...

    def apply(self, function: Callable[[Texts], Result]) -> Result:
        """Call `function` on the texts. If it raises a ValueError, name the document at fault."""
        try:
            return function(self._texts())
        except ValueError:
            for number, text in self.numbered():
                try:
                    function(Texts([text]))
                except ValueError as error:
                    raise self._error(number, str(error)) from None
            raise

    def _error(self, number: int, problem: str) -> ValueError:
        return ValueError(f"{self.name}, {self.unit} {number}: {problem}")


@dataclass(frozen=True)
class _BytesBlock(Block):
    data: bytes

    def _decoded(self) -> str:
        try:
            return self.data.decode()
        except UnicodeDecodeError as error:
            raise not_utf8(self.name, self.first, error) from None

    def _lines(self) -> Iterator[tuple[int, str]]:
        lines = enumerate(self._decoded().split("\n"), self.first)
        return ((number, line) for number, line in lines if line.strip(" \t"))


class WholeBlock(_BytesBlock):
    def numbered(self) -> Iterator[tuple[int, str]]:
        yield self.first, self._decoded().replace("\r\n", "\n")

    def _texts(self) -> Texts:
        return Texts(text for _, text in self.numbered())


@dataclass(frozen=True)
class TextBlock(_BytesBlock):
    keep_newlines: bool

    def numbered(self) -> Iterator[tuple[int, str]]:
        if self.keep_newlines:
            return enumerate(io.StringIO(self._decoded(), newline="\n"), self.first)
        return self._lines()

    def _texts(self) -> Texts:
        return Lines(self.data, self.keep_newlines)


@dataclass(frozen=True)
class JsonBlock(_BytesBlock):
    field: str

    def numbered(self) -> Iterator[tuple[int, str]]:
        return ((number, self._text_of(number, line)) for number, line in self._lines())

    def _texts(self) -> Texts:
        try:
            records = _record_decoder(self.field).decode_lines(self.data)
        except (msgspec.DecodeError, RecursionError):
            # Python's own json also writes NaN and lone surrogates, which msgspec refuses.
            return Texts([text for _, text in self.numbered()])
        return JsonStrings([record.text for record in records])

    def _text_of(self, number: int, line: str) -> str:
        try:
            record = json.loads(line)
        except (ValueError, RecursionError) as error:
            cause = str(error)
            if isinstance(error, json.JSONDecodeError):
                cause = f"{error.msg.removesuffix(' at')} at column {error.colno}"
            raise self._error(
                number, f"not valid JSON ({cause}); each line must be one whole JSON object"
            ) from None
        if not isinstance(record, dict):
            raise self._error(number, f"expected one JSON object a line, not {line[:40]!r}")
        if self.field not in record:
            raise self._error(number, no_such_field(self.field, list(record)))
        text = record[self.field]
        if not isinstance(text, str):
            raise self._error(number, _not_a_string(self.field, json.dumps(text)))
        return text


@dataclass(frozen=True)
class ColumnBlock(Block):
    column: Any  # a pyarrow array of strings
    field: str
    unit = "row"

    def numbered(self) -> Iterator[tuple[int, str]]:
        for number, value in enumerate(self.column, self.first):
            if not value.is_valid:
                raise self._error(number, _not_a_string(self.field, "null"))
            try:
                yield number, value.as_py()
            except UnicodeDecodeError as error:
                raise self._error(number, f"byte {error.start} is not valid UTF-8") from None

    def _texts(self) -> Texts:
        if self.column.null_count:
            raise ValueError("a row is null")
        return ArrowTexts(self.column)


def no_such_field(field: str, present: list[str]) -> str:
    return f"there is no field {field!r}, only {present!r:.200}; name the text's with --field"


def _not_a_string(field: str, spelling: str) -> str:
    return f"{field!r} is {spelling:.40}, not a string; repair or remove this record"


@lru_cache(maxsize=8)
def _record_decoder(field: str) -> msgspec.json.Decoder[Any]:
    record = msgspec.defstruct("Record", [("text", msgspec.Raw)], rename={"text": field}, gc=False)
    return msgspec.json.Decoder(record)

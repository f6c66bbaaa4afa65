"""Where a command's text comes from, and how text is made safe to print."""

import re
import sys
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, TypeVar

import click

Command = TypeVar("Command", bound=Callable[..., Any])

# Controls other than tab and newline, and the marks that reorder a line on screen.
_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def text_input(command: Command) -> Command:
    """Give a command the parameters `text` and `files`, to pass on to `read_texts`."""
    command = click.option(
        "--file",
        "-f",
        "files",
        multiple=True,
        type=click.Path(exists=True, dir_okay=False, path_type=Path),
        help="Read this UTF-8 file instead of TEXT or standard input. Repeatable.",
    )(command)
    return click.argument("text", required=False)(command)


def read_texts(text: str | None, files: Sequence[Path]) -> Iterator[str]:
    """Yield TEXT, or else the content of each file, or else all of standard input."""
    if text is not None and files:
        raise click.UsageError("Give either TEXT or --file, not both.")
    if text is not None:
        # Python keeps an argument's undecodable bytes as lone surrogates.
        yield _decode(text.encode("utf-8", "surrogateescape"), "TEXT")
    elif files:
        for path in files:
            try:
                data = path.read_bytes()
            except OSError as error:
                raise click.FileError(str(path), error.strerror) from None
            yield _decode(data, click.format_filename(path))
    elif sys.stdin.isatty():
        raise click.UsageError("No text: give TEXT or --file, or pipe text in.")
    else:
        yield _decode(sys.stdin.buffer.read(), "standard input")


def printable(text: str) -> str:
    """Escape control characters if output goes to a terminal; leave piped output exact.

    Print the result with `echo`, since `click.echo` strips colour codes from piped text.
    """
    return escape_controls(text) if sys.stdout.isatty() else text


def escape_controls(text: str) -> str:
    return _CONTROLS.sub(lambda match: ascii(match[0])[1:-1], text)


def echo(text: str, *, newline: bool = True) -> None:
    """Print the user's text as UTF-8, made `printable`."""
    click.echo(printable(text).encode(), nl=newline)


def _decode(data: bytes, source: str) -> str:
    try:
        return data.decode("utf-8-sig").replace("\r\n", "\n")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise click.ClickException(
            f"{source}, line {line}: byte 0x{error.object[error.start]:02X} is not valid UTF-8. "
            "Convert the text to UTF-8, for example with iconv."
        ) from None

"""Where a command's text comes from, and how text is made safe to print."""

import os
import re
import sys
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, TypeVar, get_args

import click

from ctok.corpus.blocks import Block, WholeBlock
from ctok.corpus.reading import Corpus, Format, format_named
from ctok.corpus.sources import STANDARD_INPUT, FilePath
from ctok.spec import Special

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


def corpus_options(command: Command) -> Command:
    """Give a command the parameters `format` and `field`, to pass on to `Corpus`."""
    command = click.option(
        "--field", default="text", show_default=True, help="The JSON key or Parquet column."
    )(command)
    return click.option(
        "--format",
        type=click.Choice(get_args(Format)),
        help="Whether a document is a line, a whole file or a record. By default the name says.",
    )(command)


def special_option(command: Command) -> Command:
    return click.option(
        "--special",
        type=click.Choice(get_args(Special)),
        help="What a special token's spelling in the text becomes. The default is the model's.",
    )(command)


def encoding_options(command: Command) -> Command:
    """Give a command the parameters `add_special_tokens` and `special`."""
    command = special_option(command)
    return click.option(
        "--add-special-tokens/--no-add-special-tokens",
        default=True,
        show_default=True,
        help="Whether to put the model's own tokens, such as [CLS], around the text.",
    )(command)


def read_inputs(
    text: str | None, files: Sequence[Path], format: Format | None = None, field: str = "text"
) -> Iterator[Iterator[Block]]:
    """Yield the blocks of TEXT, or else of each file, or else of standard input.

    Plain text is one document, unless `format` says otherwise.
    """
    if text is not None and files:
        raise click.UsageError("Give either TEXT or --file, not both.")
    if text is not None:
        if format is not None:
            raise click.UsageError("--format is for --file or standard input, not for TEXT.")
        if os.path.isfile(text):
            raise click.UsageError(
                f"{text!r} is the name of a file. To read it, put --file before it. "
                "To take the name itself as the text, pipe it in."
            )
        # Python keeps an argument's undecodable bytes as lone surrogates.
        data = text.encode("utf-8", "surrogateescape")
        yield iter([WholeBlock("TEXT", 1, len(data), len(data), data)])
        return
    if not files and sys.stdin.isatty():
        raise click.UsageError("No text: give TEXT or --file, or pipe text in.")
    paths: Sequence[FilePath] = files or [STANDARD_INPUT]
    for path in paths:
        named = format_named(path)
        chosen = format or ("whole" if named == "text" else named)
        yield Corpus(path, format=chosen, field=field).blocks()


def read_texts(
    text: str | None, files: Sequence[Path], format: Format | None = "whole", field: str = "text"
) -> Iterator[str]:
    """Yield each document of the inputs."""
    try:
        for blocks in read_inputs(text, files, None if text is not None else format, field):
            yield from (document for block in blocks for _, document in block.numbered())
    except ValueError as error:
        raise click.ClickException(escape_controls(str(error))) from None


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

"""The commands `ctok encode`, `ctok decode` and `ctok count`."""

import json
import re
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import click

import ctok
from ctok.cli.inputs import (
    corpus_options,
    echo,
    encoding_options,
    read_inputs,
    read_texts,
    text_input,
)
from ctok.cli.loading import load_options
from ctok.corpus.reading import Format
from ctok.spec import Special
from ctok_core.engine.rows import Texts

# Ids may be written as `encode` prints them, or as a JSON or Python list.
_ID_FIELD = re.compile(r"[^\s,\[\]]+")
_lines_option = click.option("--lines", is_flag=True, help="Take each line as a text.")


@click.command()
@click.argument("model")
@text_input
@click.option("--tokens", is_flag=True, help="Print the tokens, as a JSON list, instead of ids.")
@_lines_option
@encoding_options
@load_options
def encode(
    model: str,
    text: str | None,
    files: Sequence[Path],
    tokens: bool,
    lines: bool,
    add_special_tokens: bool,
    special: Special | None,
    **loading: Any,
) -> None:
    """Print the ids of TEXT, of standard input, or of each file on a line."""
    tokenizer = ctok.load(model, **loading)
    for texts in _documents(text, files, lines):
        batch = tokenizer.encode_batch(
            texts, add_special_tokens=add_special_tokens, special=special
        )
        for ids in batch.tolist():
            if tokens:
                echo(json.dumps(list(map(tokenizer.id_to_token, ids)), ensure_ascii=False))
            else:
                click.echo(" ".join(map(str, ids)))


@click.command()
@click.argument("model")
@text_input
@corpus_options
@_lines_option
@encoding_options
@load_options
def count(
    model: str,
    text: str | None,
    files: Sequence[Path],
    format: Format | None,
    field: str,
    lines: bool,
    add_special_tokens: bool,
    special: Special | None,
    **loading: Any,
) -> None:
    """Print how many ids TEXT, standard input or each file has.

    Plain text is one text. For JSON Lines or Parquet, the count is the sum over the records.
    """
    tokenizer = ctok.load(model, **loading)

    def count_all(texts: Texts) -> int:
        return tokenizer._count_all(texts, add_special_tokens, special)

    for blocks in read_inputs(text, files, format, field):
        if not lines:
            click.echo(sum(block.apply(count_all) for block in blocks))
            continue
        for _, document in (numbered for block in blocks for numbered in block.numbered()):
            for line in _lines_of(document):
                click.echo(count_all(Texts([line])))


@click.command()
@click.argument("model")
@click.argument("ids", nargs=-1)
@click.option(
    "--file",
    "-f",
    "files",
    multiple=True,
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="Read the ids from this file. Repeatable.",
)
@click.option("--lines", is_flag=True, help="Decode each line of ids to a line of text.")
@click.option("--skip-special-tokens", is_flag=True, help="Leave out tokens such as [CLS].")
@load_options
def decode(
    model: str,
    ids: Sequence[str],
    files: Sequence[Path],
    lines: bool,
    skip_special_tokens: bool,
    **loading: Any,
) -> None:
    """Print the text of IDS, or of the ids in files or on standard input.

    Spaces, commas and square brackets separate ids. Piped output is the text exactly, with no
    newline added.
    """
    tokenizer = ctok.load(model, **loading)
    for rows in _documents(" ".join(ids) if ids else None, files, lines):
        for row in rows:
            text = tokenizer.decode(_parse_ids(row), skip_special_tokens=skip_special_tokens)
            echo(text, newline=lines or (sys.stdout.isatty() and not text.endswith("\n")))


def _documents(text: str | None, files: Sequence[Path], lines: bool) -> Iterator[list[str]]:
    """Yield the texts of each input: the whole, or its lines."""
    for document in read_texts(text, files):
        yield _lines_of(document) if lines else [document]


def _lines_of(document: str) -> list[str]:
    """Blank lines are kept, so that the output lines up with the input."""
    return document.removesuffix("\n").split("\n") if document else []


def _parse_ids(row: str) -> list[int]:
    fields = _ID_FIELD.findall(row)
    for position, field in enumerate(fields):
        if not field.isdecimal():
            raise ValueError(
                f"{field[:40]!r} at position {position} is not an id; give whole numbers from 0 up"
            )
    return list(map(int, fields))

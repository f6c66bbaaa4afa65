"""The commands `ctok words` and `ctok sentences`."""

import json
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import click

from ctok import segmentation, treebank
from ctok.cli.inputs import echo, read_texts, text_input

_abbreviation_option = click.option(
    "--abbreviation",
    "-a",
    "abbreviations",
    multiple=True,
    metavar="WORD",
    help="One more abbreviation whose period need not end a sentence. Repeatable.",
)


@click.command()
@text_input
@_abbreviation_option
@click.option("--preserve-line", is_flag=True, help="Take each line as one sentence.")
@click.option("--classic", is_flag=True, help="Follow the Treebank's original, ASCII-only rules.")
@click.option("--convert-parentheses", is_flag=True, help="Spell brackets as -LRB- and so on.")
def words(
    text: str | None,
    files: Sequence[Path],
    abbreviations: Sequence[str],
    preserve_line: bool,
    classic: bool,
    convert_parentheses: bool,
) -> None:
    """Split text into Penn Treebank words: a sentence a line, with spaces between tokens."""
    tokenize = treebank.tokenize if classic else partial(treebank.word_tokenize, preserve_line=True)
    for document in read_texts(text, files):
        if preserve_line:
            lines = document.removesuffix("\n").split("\n") if document else []
        else:
            lines = [document[start:end] for start, end in _spans(document, abbreviations)]
        _echo_lines(
            [" ".join(tokenize(line, convert_parentheses=convert_parentheses)) for line in lines]
        )


@click.command()
@text_input
@_abbreviation_option
@click.option("--json", "as_json", is_flag=True, help="Print JSON lines: start, end, exact text.")
def sentences(
    text: str | None, files: Sequence[Path], abbreviations: Sequence[str], as_json: bool
) -> None:
    """Split text into sentences, one a line. A line break inside a sentence becomes a space."""
    for document in read_texts(text, files):
        lines = []
        for start, end in _spans(document, abbreviations):
            sentence = document[start:end]
            if as_json:
                lines.append(json.dumps({"start": start, "end": end, "text": sentence}))
            else:
                lines.append(" ".join(map(str.strip, sentence.splitlines())))
        _echo_lines(lines)


def _spans(document: str, abbreviations: Sequence[str]) -> list[tuple[int, int]]:
    try:
        return segmentation.sentence_spans(document, abbreviations=abbreviations)
    except ValueError as error:
        raise click.BadParameter(str(error), param_hint="--abbreviation") from None


def _echo_lines(lines: Sequence[str]) -> None:
    if lines:
        echo("\n".join(lines))

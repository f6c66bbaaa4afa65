"""The command `ctok explain`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

import ctok
from ctok.cli.inputs import read_texts, special_option, text_input
from ctok.cli.loading import load_options
from ctok.explain.terminal import wants_color
from ctok.spec import Special


@click.command()
@click.argument("model")
@text_input
@click.option("--html", is_flag=True, help="Print a self-contained web page instead of text.")
@click.option("--color/--no-color", default=None, help="By default, only a terminal gets colours.")
@special_option
@load_options
def explain(
    model: str,
    text: str | None,
    files: Sequence[Path],
    html: bool,
    color: bool | None,
    special: Special | None,
    **loading: Any,
) -> None:
    """Show why TEXT, standard input or a file splits as it does."""
    if len(files) > 1:
        raise click.UsageError("Give one --file; explain takes a single text.")
    (document,) = read_texts(text, files)
    explanation = ctok.load(model, **loading).explain(document, special=special)
    color = wants_color() if color is None else color
    # The user's text is already escaped. As bytes, the colours get past click's filter.
    click.echo((explanation.to_html() if html else explanation.to_text(color=color)).encode())

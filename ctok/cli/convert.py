"""The command `ctok convert`."""

import json
from pathlib import Path
from typing import Any

import click

from ctok import formats
from ctok.cli.loading import load_options
from ctok.formats.detection import Format, format_named
from ctok.spec import Spec


@click.command()
@click.argument("source")
@click.argument("target")
@click.option("--allow-changes", is_flag=True, help="Write even if some texts would get other ids.")
@load_options
def convert(source: str, target: str, allow_changes: bool, **loading: Any) -> None:
    """Save the model SOURCE in the format that the name TARGET says.

    SOURCE is a Hub id, a folder, a file or an OpenAI encoding. TARGET ends in .json
    (tokenizer.json), .model, .tiktoken, .txt (vocab.txt) or vocab.json (with merges.txt).
    A rank file holds no pattern or special tokens, so those are printed, as JSON.
    """
    spec = formats.read(source, **loading)
    changes = formats.write(spec, target, allow_changes=allow_changes)
    for change in changes:
        click.echo(f"Changed: {change}", err=True)
    print_rank_file_settings(spec, target)


def print_rank_file_settings(spec: Spec, target: str) -> None:
    """A rank file cannot be loaded again without them."""
    if format_named(Path(target)) is Format.RANK_FILE:
        from ctok.formats.conversion.to_ranks import pattern_of, special_tokens_of

        rest = {"pattern": pattern_of(spec)[0], "special_tokens": special_tokens_of(spec)}
        click.echo(json.dumps(rest))

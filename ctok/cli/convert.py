"""The command `ctok convert`."""

import json
from pathlib import Path

import click

from ctok import formats
from ctok.formats.detection import Format, format_named


def _special_tokens(
    context: click.Context, option: click.Parameter, values: tuple[str, ...]
) -> dict[str, int] | None:
    tokens = {}
    for value in values:
        text, _, number = value.rpartition("=")
        if not (text and number.isdecimal()):
            raise click.BadParameter(f"{value!r} is not of the form TOKEN=ID.")
        tokens[text] = int(number)
    return tokens or None


@click.command()
@click.argument("source")
@click.argument("target")
@click.option("--allow-changes", is_flag=True, help="Write even if some texts would get other ids.")
@click.option("--revision", help="The branch, tag or commit of a Hub model.")
@click.option("--lowercase/--no-lowercase", default=None, help="Whether a vocab.txt lowercases.")
@click.option("--pattern", help="The split pattern of a rank file, as tiktoken spells it.")
@click.option(
    "--special-token",
    "special_tokens",
    multiple=True,
    metavar="TOKEN=ID",
    callback=_special_tokens,
    help="A special token of a rank file. Repeatable.",
)
def convert(
    source: str,
    target: str,
    allow_changes: bool,
    revision: str | None,
    lowercase: bool | None,
    pattern: str | None,
    special_tokens: dict[str, int] | None,
) -> None:
    """Save the model SOURCE in the format that the name TARGET says.

    SOURCE is a Hub id, a folder, a file or an OpenAI encoding. TARGET ends in .json
    (tokenizer.json), .model, .tiktoken, .txt (vocab.txt) or vocab.json (with merges.txt).
    A rank file holds no pattern or special tokens, so those are printed, as JSON.
    """
    try:
        spec = formats.read(
            source,
            revision=revision,
            lowercase=lowercase,
            pattern=pattern,
            special_tokens=special_tokens,
        )
        changes = formats.write(spec, target, allow_changes=allow_changes)
    except (OSError, ValueError) as error:
        raise click.ClickException(str(error)) from None
    for change in changes:
        click.echo(f"Changed: {change}", err=True)
    if format_named(Path(target)) is Format.RANK_FILE:
        from ctok.formats.conversion.to_ranks import pattern_of, special_tokens_of

        rest = {"pattern": pattern_of(spec)[0], "special_tokens": special_tokens_of(spec)}
        click.echo(json.dumps(rest))

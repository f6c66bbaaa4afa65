"""The options that say how to read a model."""

import click

from ctok.cli.inputs import Command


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


_OPTIONS = [
    click.option("--revision", help="The branch, tag or commit of a Hub model."),
    click.option(
        "--lowercase/--no-lowercase", default=None, help="Whether a vocab.txt lowercases."
    ),
    click.option("--pattern", help="The split pattern of a rank file, as tiktoken spells it."),
    click.option(
        "--special-token",
        "special_tokens",
        multiple=True,
        metavar="TOKEN=ID",
        callback=_special_tokens,
        help="A special token of a rank file. Repeatable.",
    ),
]


def load_options(command: Command) -> Command:
    """Give a command the keywords of `ctok.load`, to take as `**loading` and pass on."""
    for option in reversed(_OPTIONS):
        command = option(command)
    return command

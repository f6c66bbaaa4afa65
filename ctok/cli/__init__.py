"""The `ctok` command."""

import importlib
from typing import Any

import click

from ctok import __version__
from ctok.cli.inputs import escape_controls

# Each command is the function of that name in this module, which is imported when it is run.
_COMMANDS = {
    "compare": "ctok.cli.compare",
    "convert": "ctok.cli.convert",
    "count": "ctok.cli.encoding",
    "decode": "ctok.cli.encoding",
    "encode": "ctok.cli.encoding",
    "explain": "ctok.cli.explain",
    "pack": "ctok.cli.pack",
    "sentences": "ctok.cli.words",
    "train": "ctok.cli.train",
    "words": "ctok.cli.words",
}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        command: click.Command = getattr(importlib.import_module(_COMMANDS[cmd_name]), cmd_name)
        return command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise  # click ends quietly, as `ctok ... | head` needs
        except (ImportError, OSError, ValueError) as error:
            raise click.ClickException(_one_line(str(error))) from None
        except MemoryError:
            raise click.ClickException("Out of memory; split the input into parts.") from None


def _one_line(message: str) -> str:
    """Messages quote file names and model files, which may hold anything."""
    return escape_controls(" ".join(filter(None, map(str.strip, message.split("\n")))))


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="ctok")
def main() -> None:
    """Fast, exact tokenization.

    A MODEL is a Hub id, a folder, a file or the name of an OpenAI encoding.
    """

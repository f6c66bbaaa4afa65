"""The command `ctok train`."""

import contextlib
import os
import tempfile
import warnings
from pathlib import Path
from typing import Any, get_args

import click

import ctok
from ctok.cli.convert import print_rank_file_settings
from ctok.cli.inputs import corpus_options, echo
from ctok.formats.detection import format_named
from ctok.spec import normalizers
from ctok.training.defaults import Algorithm, Style
from ctok.training.vocabularies import Score

_NORMALIZERS = {
    "nfc": normalizers.NFC(),
    "nfd": normalizers.NFD(),
    "nfkc": normalizers.NFKC(),
    "nfkd": normalizers.NFKD(),
    "lowercase": normalizers.Lowercase(),
    "strip_accents": normalizers.StripAccents(),
}


@click.command()
@click.argument("algorithm", type=click.Choice(get_args(Algorithm)))
@click.argument(
    "files", nargs=-1, required=True, type=click.Path(exists=True, dir_okay=False, allow_dash=True)
)
@click.option(
    "--output",
    "-o",
    required=True,
    type=click.Path(),
    help="Where to save. The name says the format, as in tokenizer.json or spiece.model.",
)
@corpus_options
@click.option("--vocab-size", "-n", type=int, help="Tokens in all.  [default: 32000]")
@click.option("--like", metavar="MODEL", help="Reuse this model's pipeline and special tokens.")
@click.option("--style", type=click.Choice(get_args(Style)), help="The kind of BPE or Unigram.")
@click.option(
    "--normalize",
    multiple=True,
    type=click.Choice(list(_NORMALIZERS)),
    help="Normalize text first. Repeatable.",
)
@click.option("--special-token", multiple=True, metavar="TOKEN", help="Repeatable.")
@click.option("--unk-token", metavar="TOKEN", help="What stands for unknown text.")
@click.option("--byte-fallback/--no-byte-fallback", default=None, help="Spell it in bytes instead.")
@click.option("--span-spaces", is_flag=True, help="Let a piece cover several words.")
@click.option("--end-of-word-suffix", metavar="TEXT", help="Joined to a word's last character.")
@click.option("--end-of-word-symbol", metavar="CHAR", help="Follows each word, standing alone.")
@click.option("--min-frequency", type=int, help="The lowest count that makes a token.")
@click.option("--max-token-length", type=int, help="In characters, or bytes for byte-level BPE.")
@click.option(
    "--character-coverage", default=1.0, help="The share of text that the alphabet covers."
)
@click.option("--score", type=click.Choice(get_args(Score)), help="How pairs are ranked.")
@click.option("--threads", type=int, help="[default: one for each core]")
@click.option("--progress/--no-progress", default=None, help="[default: on a terminal]")
@click.option("--trace", is_flag=True, help="Print every merge with its count, score and ties.")
def train(
    algorithm: Algorithm,
    files: tuple[str, ...],
    output: str,
    like: str | None,
    normalize: tuple[str, ...],
    special_token: tuple[str, ...],
    trace: bool,
    **options: Any,
) -> None:
    """Train a tokenizer on the lines or records of FILES: text, JSON Lines or Parquet."""
    if not (output.endswith(("/", os.sep)) or os.path.isdir(output) or format_named(Path(output))):
        raise click.BadParameter(
            "end the name in .json, .model, .tiktoken or .txt, or in / for a folder.",
            param_hint="--output",
        )
    steps = tuple(_NORMALIZERS[name] for name in normalize)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        tokenizer = ctok.train(
            algorithm,
            files=files,
            like=None if like is None else ctok.load(like),
            normalizer=normalizers.Sequence(steps) if steps else None,
            special_tokens=special_token or None,
            trace=(lambda merge: echo(str(merge))) if trace else None,
            **options,
        )
    for warning in caught:
        click.echo(f"Warning: {warning.message}", err=True)
    _save(tokenizer, output)
    print_rank_file_settings(tokenizer.spec, output)
    click.echo(f"Saved {tokenizer.vocab_size:,} tokens.", err=True)


def _save(tokenizer: ctok.Tokenizer, output: str) -> None:
    """Training may have taken hours, so a result that `output` cannot take is kept elsewhere."""
    try:
        tokenizer.save(output)
    except (OSError, ValueError):
        with contextlib.suppress(OSError, ValueError):  # the first error is the one to report
            spare = Path(tempfile.mkdtemp(prefix="ctok-"), "tokenizer.json")
            tokenizer.save(spare)
            click.echo(f"The trained tokenizer is kept in {spare}", err=True)
        raise

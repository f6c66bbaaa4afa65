"""The command `ctok pack`."""

import signal
import sys
from collections.abc import Sequence
from typing import Any

import click

import ctok
from ctok.cli.inputs import corpus_options, encoding_options, escape_controls
from ctok.cli.loading import load_options
from ctok.corpus import packing
from ctok.corpus.reading import Format
from ctok.spec import Special

_DTYPES = ["uint8", "uint16", "uint32", "uint64", "int16", "int32", "int64"]


@click.command()
@click.argument("model")
@click.argument("inputs", nargs=-1, required=True, metavar="INPUT...")
@click.option("--output", "-o", required=True, help="The file to write: .bin or .parquet.")
@click.option("--eos", metavar="TOKEN", help="The token to put after each document.")
@corpus_options
@click.option("--dtype", type=click.Choice(_DTYPES), help="The default is the narrowest that fits.")
@encoding_options
@click.option(
    "--max-document-mib",
    type=click.IntRange(min=1),
    default=packing.MAX_DOCUMENT_MIB,
    show_default=True,
    help="Refuse longer documents. Memory grows with the longest.",
)
@click.option("--threads", type=click.IntRange(min=1), help="The default is every usable core.")
@click.option("--progress/--no-progress", default=None, help="The default is on a terminal only.")
@load_options
def pack(
    model: str,
    inputs: Sequence[str],
    output: str,
    eos: str | None,
    format: Format | None,
    field: str,
    dtype: str | None,
    add_special_tokens: bool,
    special: Special | None,
    max_document_mib: int,
    threads: int | None,
    progress: bool | None,
    **loading: Any,
) -> None:
    """Encode a corpus into one file of ids.

    Each INPUT is text with a document a line, JSON Lines or Parquet, plain or compressed with gzip
    or zstd; - is standard input. OUT.bin gets the bare ids, for np.memmap, and OUT.starts.npy
    where each document starts. OUT.parquet gets a row for each document.
    """
    # Being told to stop then removes the unfinished files, as Ctrl-C does.
    handler = signal.signal(signal.SIGTERM, lambda number, frame: sys.exit(128 + number))
    try:
        packed = packing.pack(
            ctok.load(model, **loading),
            inputs,
            output,
            eos=eos,
            format=format,
            field=field,
            dtype=dtype,
            add_special_tokens=add_special_tokens,
            special=special,
            max_document_mib=max_document_mib,
            threads=threads,
            progress=progress,
        )
    finally:
        signal.signal(signal.SIGTERM, handler)
    megabytes = packed.input_bytes / 1e6
    starts = f", and their starts to {packed.starts}" if packed.starts else ""
    summary = (
        f"Wrote {packed.tokens:,} {packed.dtype} ids of {packed.documents:,} documents"
        f" to {packed.output}{starts}.\n"
        f"Read {megabytes:,.1f} MB in {packed.seconds:.2f} s"
        f" ({megabytes / packed.seconds:,.0f} MB/s)."
    )
    click.echo(escape_controls(summary))

"""The command `ctok compare`."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import click
import numpy as np

import ctok
from ctok.cli.inputs import corpus_options, echo, read_inputs
from ctok.compile.listing import unknown_id
from ctok.corpus.reading import Format
from ctok.explain.rows import visible

_HEADINGS = ("model", "vocabulary", "tokens", "bytes/token", "unknown", "round-trip loss")


class _Tally:
    """What one model has made of the texts so far."""

    def __init__(self, name: str) -> None:
        self.name, self.tokenizer = name, ctok.load(name)
        self.unknown_id = unknown_id(self.tokenizer.spec.model)
        self.tokens = self.unknown = self.lost = 0

    def add(self, texts: list[str]) -> None:
        batch = self.tokenizer.encode_batch(texts, add_special_tokens=False, special="text")
        self.tokens += len(batch.ids)
        if self.unknown_id is not None:
            self.unknown += int(np.count_nonzero(batch.ids == self.unknown_id))
        self.lost += sum(map(_characters_changed, texts, self.tokenizer.decode_batch(batch)))

    def cells(self, size: int, characters: int) -> tuple[str, ...]:
        return (
            self.name if self.name.isprintable() else visible(self.name),
            f"{self.tokenizer.vocab_size:,}",
            f"{self.tokens:,}",
            f"{size / self.tokens:.2f}" if self.tokens else "-",
            _percent(self.unknown, self.tokens),
            _percent(self.lost, characters),
        )


@click.command()
@click.argument("models", metavar="MODEL...", nargs=-1, required=True)
@click.argument("file", type=click.Path(exists=True, dir_okay=False, allow_dash=True))
@corpus_options
def compare(models: Sequence[str], file: str, format: Format | None, field: str) -> None:
    """Show how well each MODEL suits the text in FILE, which is - for standard input.

    Round-trip loss is the share of characters that encoding and decoding drop, add or replace.
    """
    tallies = [_Tally(model) for model in models]
    size = characters = 0
    for blocks in read_inputs(None, [] if file == "-" else [Path(file)], format, field):
        for block in blocks:
            texts = [text for _, text in block.numbered()]
            size += sum(len(text.encode("utf-8", "surrogatepass")) for text in texts)
            characters += sum(map(len, texts))
            for tally in tallies:
                tally.add(texts)
    if not characters:
        raise ValueError(f"{file} holds no text to compare the models on")
    table = [_HEADINGS, *(tally.cells(size, characters) for tally in tallies)]
    first, *widths = (max(map(len, column)) for column in zip(*table, strict=True))
    for name, *figures in table:
        echo("  ".join([name.ljust(first), *map(str.rjust, figures, widths)]))


def _characters_changed(text: str, decoded: str) -> int:
    """Return a lower bound of the edit distance, which itself would take quadratic time."""
    if text == decoded:
        return 0
    before, after = Counter(text), Counter(decoded)
    return max((before - after).total(), (after - before).total(), 1)


def _percent(part: int, whole: int) -> str:
    if not part:
        return "0%"
    return f"{part / whole:.2%}" if part / whole >= 0.0001 else "<0.01%"

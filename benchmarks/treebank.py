"""Word and sentence splitting beside NLTK: speed, agreement, and boundary F1.

CORPUS is a JSON-lines file, plain or .xz. A line is {"text": ...}, or {"sentences": [...]} for a
paragraph with known boundaries. Punkt is NLTK's English model: nltk.download("punkt_tab").
"""

import json
import lzma
import time
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from itertools import accumulate
from pathlib import Path
from typing import Any

import click
from nltk.tokenize import NLTKWordTokenizer, PunktTokenizer, TreebankWordTokenizer

from ctok import segmentation, treebank

Splitter = Callable[[str], list[str]]


def read_rows(corpus: Path, megabytes: float) -> list[dict[str, Any]]:
    rows, size = [], 0
    opener = lzma.open if corpus.suffix == ".xz" else open
    with opener(corpus, "rt", encoding="utf-8-sig") as lines:
        for line in filter(str.strip, lines):
            rows.append(json.loads(line))
            size += len(line)
            if size >= megabytes * 1e6:
                break
    return rows


def speed(split: Splitter, texts: Sequence[str]) -> float:
    """MB/s of CPU time in one pass, so that ctok meets each text for the first time."""
    started = time.process_time()
    for text in texts:
        split(text)
    seconds = time.process_time() - started
    return sum(len(text.encode()) for text in texts) / 1e6 / seconds


def compare(name: str, ours: Splitter, theirs: Splitter, texts: Sequence[str]) -> None:
    our_speed, their_speed = speed(ours, texts), speed(theirs, texts)
    same = sum(ours(text) == theirs(text) for text in texts)
    print(
        f"{name:14} ctok {our_speed:6.1f} MB/s  NLTK {their_speed:5.1f} MB/s  "
        f"{our_speed / their_speed:5.1f}x  same result for {same} of {len(texts)}"
    )


def boundary_f1(
    spans: Callable[[str], Iterable[tuple[int, int]]], paragraphs: Iterable[list[str]]
) -> float:
    """Each paragraph's sentences are joined by a space. Its end is not counted as a boundary."""
    right = total = 0
    for paragraph in paragraphs:
        text = " ".join(paragraph)
        expected = {end - 1 for end in accumulate(len(part) + 1 for part in paragraph[:-1])}
        found = {end for _, end in spans(text)} - {len(text)}
        right += len(expected & found)
        total += len(expected) + len(found)
    return 2 * right / total if total else float("nan")


@click.command(help=__doc__)
@click.argument("corpus", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--megabytes", default=5.0, show_default=True, help="How much of CORPUS to read.")
@click.option("--whole", is_flag=True, help="Give the word tokenizers whole texts, not sentences.")
def main(corpus: Path, megabytes: float, whole: bool) -> None:
    try:
        punkt = PunktTokenizer()
    except LookupError:
        raise click.ClickException("Run: python -m nltk.downloader punkt_tab") from None
    rows = read_rows(corpus, megabytes)
    texts = [row["text"] if "text" in row else " ".join(row["sentences"]) for row in rows]
    compare("sentences", segmentation.sentences, punkt.tokenize, texts)

    units = texts if whole else [part for text in texts for part in segmentation.sentences(text)]
    compare("tokenize", treebank.tokenize, TreebankWordTokenizer().tokenize, units)
    one_line = partial(treebank.word_tokenize, preserve_line=True)
    compare("word_tokenize", one_line, NLTKWordTokenizer().tokenize, units)

    if paragraphs := [row["sentences"] for row in rows if "sentences" in row]:
        ours = boundary_f1(segmentation.sentence_spans, paragraphs)
        theirs = boundary_f1(punkt.span_tokenize, paragraphs)
        print(f"boundary F1    ctok {ours:.3f}  Punkt {theirs:.3f}")


if __name__ == "__main__":
    main()

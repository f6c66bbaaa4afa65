"""Measure ctok beside its peers: a row for each workload, model and corpus.

    python benchmarks/run.py english.jsonl code.txt | tee report.txt

The ratio is ctok's speed over the fastest peer's. Figures are MB/s of UTF-8 text, or milliseconds
for `load`; MiB is the memory that loading and encoding add. A star marks a library whose ids differ
from those of tokenizers 0.23 on a checked document, and ctok with a star scores 0. A peer that
cannot do a row is left out. The peers are installed in ~/.cache/ctok-benchmarks on first use.

    batch    a corpus of documents to flat ids, on all cores, at first sight of the text
    steady   the same, in a second pass
    lists    one call a document, to list[int]
    short    one call a line of at most 200 characters, to list[int]
    padded   32 lines a call, to padded int64 arrays
    offsets  one call a document, to ids and character offsets
    decode   one call a document, list[int] to str
    load     from tokenizer.json to the first ids
"""

import argparse
import tempfile
from pathlib import Path

from harness import REFERENCES, RIVALS, copy_corpus, find_model, one_word
from rows import geometric_mean, print_row
from workloads import Job

MODELS = [
    "openai-community/gpt2",
    "HuggingFaceTB/SmolLM2-135M-Instruct",
    "google-bert/bert-base-uncased",
    "google-bert/bert-base-multilingual-cased",
    "google-t5/t5-small",
    "FacebookAI/xlm-roberta-base",
]
# How much of a corpus each workload reads.
CHARACTERS = {
    "batch": 1e9,
    "steady": 1e9,
    "lists": 16e6,
    "short": 8e6,
    "padded": 8e6,
    "offsets": 4e6,
    "decode": 6e6,
    "load": 1e6,
}


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument(
        "corpora",
        nargs="+",
        type=Path,
        metavar="CORPUS",
        help='JSON Lines with the key "text", or text with a document a line',
    )
    parser.add_argument(
        "--models",
        nargs="+",
        default=MODELS,
        help="Hub ids or files. With X.json, sentencepiece reads X.model and tiktoken X.tiktoken",
    )
    parser.add_argument("--work", nargs="+", choices=CHARACTERS, default=list(CHARACTERS))
    peers = REFERENCES + RIVALS
    parser.add_argument("--peers", nargs="+", choices=peers, default=peers)
    parser.add_argument("--repeats", type=int, default=3)
    return parser.parse_args()


def main(options: argparse.Namespace, folder: Path) -> None:
    corpora = [
        (one_word(path.name.partition(".")[0]), copy_corpus(path, folder / f"{number}.jsonl"))
        for number, path in enumerate(options.corpora)
    ]
    libraries = ["tokenizers0", *options.peers, "ctok"]
    ratios = []
    for model in list(map(find_model, options.models)):
        for work in options.work:
            # Loading is compared on one file, and does not depend on the corpus.
            files = model._replace(original="") if work == "load" else model
            for corpus, copy in corpora[:1] if work == "load" else corpora:
                label = f"{work} {model.name}" + ("" if work == "load" else f" {corpus}")
                jobs = {
                    library: Job(library, work, files, str(copy), CHARACTERS[work])
                    for library in libraries
                }
                ratios.append((print_row(label, jobs, options.repeats), label))
    mean, (worst, label) = geometric_mean([ratio for ratio, _ in ratios]), min(ratios)
    print(f"mean {mean:.2f}x over {len(ratios)} rows; worst {worst:.2f}x ({label})")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(parse_options(), Path(temporary))

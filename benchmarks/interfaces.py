"""Measure what run.py does not, each beside its nearest peers.

The method and the rows' format are those of run.py. Figures are MB/s unless the label gives a
unit. `ctok-json` is ctok on the same vocabulary's tokenizer.json. In the Arrow row the peers get a
ready list of str. For the 100 MB text, a smaller corpus is repeated.
"""

import argparse
import json
import platform
import tempfile
from collections.abc import Iterator
from pathlib import Path

from harness import Model, copy_corpus, find_model
from rows import print_row
from workloads import Job

BYTE_LEVEL, WORDPIECE = "openai-community/gpt2", "google-bert/bert-base-uncased"
UNIGRAM = "google-t5/t5-small"
FAST_PEERS = ["tokenizers1", "gigatoken", "fastokens", "splintr"]
BASELINE_SIMD = "sse2" if platform.machine().lower() in ("x86_64", "amd64") else "scalar"
# No model splits like this. A lookbehind of two characters is beyond the automaton.
ENDING = r"| ?\p{L}+|\p{N}{1,2}| ?[^\s\p{L}\p{N}]{1,4}|\s+(?!\S)|\s+"
PATTERNS = {
    "automaton": r" ?\p{Lu}?\p{Ll}+" + ENDING,
    "lookbehind": r"(?<=\p{L})'\p{Ll}+" + ENDING,
    "regex": r"(?<=\p{L}{2})'\p{Ll}+" + ENDING,
}

Row = tuple[str, dict[str, Job]]


def with_pattern(model: Model, pattern: str, path: Path) -> Model:
    content = json.loads(Path(model.path).read_bytes())
    split = {"type": "Split", "pattern": {"Regex": pattern}, "behavior": "Isolated"}
    steps = [{**split, "invert": False}, {**content["pre_tokenizer"], "use_regex": False}]
    content["pre_tokenizer"] = {"type": "Sequence", "pretokenizers": steps}
    path.write_text(json.dumps(content))
    return model._replace(path=str(path))


def rows(corpus: Path, originals: list[Model], scale: float) -> Iterator[Row]:
    def jobs(work: str, model: Model, millions: float, *peers: str) -> dict[str, Job]:
        size = millions * 1e6 * scale
        return {name: Job(name, work, model, str(corpus), size) for name in [*peers, "ctok"]}

    for model in originals:
        peer = "tiktoken" if model.pattern else "sentencepiece"
        for work, unit in ("lists", ""), ("load", ", ms"):
            row = jobs(work, model, 2, peer)
            row["ctok-json"] = row["ctok"]
            row["ctok"] = row["ctok"]._replace(model=model._replace(path=model.original))
            yield f"{work} {model.name}{Path(model.original).suffix}{unit}", row

    bpe, wordpiece = map(find_model, (BYTE_LEVEL, WORDPIECE))
    yield "count", jobs("count", bpe, 8, "tokenizers1", "gigatoken", "fastokens", "tokie")
    yield "tokenize", jobs("tokenize", bpe, 2, "tokenizers1", "tokie")
    for model in originals:
        if model.original.endswith(".model"):
            row = jobs("sample", model._replace(path=model.original), 0.5, "sentencepiece")
            yield f"sample {model.name}", row
    yield "streaming decode", jobs("stream", bpe, 1, "tokenizers1", "fastokens")
    yield "pairs", jobs("pairs", wordpiece, 2, "tokenizers1", "tokie")
    row = jobs("batch", bpe, 16, *FAST_PEERS)
    yield (
        "Arrow input",
        {**row, "ctok": row["ctok"]._replace(work="arrow"), "ctok-list": row["ctok"]},
    )
    yield "command line, ms", jobs("command", bpe, 0.1, "tokenizers0", "splintr")
    yield "unpickling, ms", jobs("unpickle", bpe, 0.1, "tokenizers0", "tokenizers1")
    for route, pattern in PATTERNS.items():
        model = with_pattern(bpe, pattern, corpus.with_name(f"{route}.json"))
        yield f"new pattern, {route}", jobs("lists", model, 2, "tokenizers0", *FAST_PEERS)
    row = jobs("lists", bpe, 8, *FAST_PEERS)
    yield f"lists with {BASELINE_SIMD}", {**row, "ctok": row["ctok"]._replace(simd=BASELINE_SIMD)}
    yield "empty text, ns", jobs("empty", bpe, 0.1, *FAST_PEERS, "tokie")
    yield "20-byte text, ns", jobs("tiny", bpe, 4, *FAST_PEERS, "tokie")
    yield f"{100 * scale:g} MB text", jobs("huge", bpe, 100, "gigatoken", "fastokens")


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="as for run.py")
    parser.add_argument(
        "--models",
        nargs="+",
        default=[UNIGRAM],
        help="Hub ids with a .model file, or X.json with X.model or X.tiktoken beside it",
    )
    parser.add_argument("--only", default="", help="a part of a label")
    parser.add_argument("--scale", type=float, default=1, help="read this share of the usual text")
    parser.add_argument("--repeats", type=int, default=2)
    return parser.parse_args()


def main(options: argparse.Namespace, folder: Path) -> None:
    corpus = copy_corpus(options.corpus, folder / "corpus.jsonl")
    originals = list(map(find_model, options.models))
    for model in originals:
        if not model.original:
            raise SystemExit(f"{model.path} has no .model or .tiktoken file beside it")
    for label, jobs in rows(corpus, originals, options.scale):
        if options.only in label:
            print_row(label, jobs, options.repeats)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(parse_options(), Path(temporary))

"""Training time, peak memory and vocabulary quality beside other trainers.

CORPUS is a UTF-8 text file. Its first 95% of lines are trained on, and the rest are encoded to
count tokens: fewer is better. Each run has a process of its own, and trainers that are not
installed are left out. The larger corpus repeats the smaller, so it has no new words; --grow
compares the whole corpus with its first part instead.
"""

import importlib
import importlib.util
import io
import multiprocessing
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import click
from harness import peak_mebibytes

PIPELINES = {
    "bpe": "openai-community/gpt2",
    "wordpiece": "google-bert/bert-base-uncased",
    "unigram": "google-t5/t5-small",
}
PEERS = {
    "bpe": ["gigabpe", "gigatoken", "tokenizers"],
    "wordpiece": ["tokenizers"],
    "unigram": ["sentencepiece", "tokenizers"],
}
SCALE = 10

# What a trainer returns: a function that counts a line's tokens, if it has one.
Count = Callable[[str], int] | None


def train_ctok(algorithm: str, corpus: str, like: str, size: int) -> Count:
    import ctok

    tok = ctok.train(algorithm, files=[corpus], vocab_size=size, like=ctok.load(like))
    return lambda line: len(tok.encode(line, add_special_tokens=False))


def train_tokenizers(algorithm: str, corpus: str, like: str, size: int) -> Count:
    from tokenizers import Tokenizer, models, pre_tokenizers, trainers

    tok = Tokenizer.from_file(like)
    shared = {"vocab_size": size, "show_progress": False}
    if algorithm == "bpe":
        tok.model = models.BPE()
        trainer = trainers.BpeTrainer(
            initial_alphabet=pre_tokenizers.ByteLevel.alphabet(), **shared
        )
    elif algorithm == "wordpiece":
        tok.model = models.WordPiece()
        trainer = trainers.WordPieceTrainer(special_tokens=["[UNK]"], **shared)
    else:
        tok.model = models.Unigram()
        trainer = trainers.UnigramTrainer(special_tokens=["<unk>"], unk_token="<unk>", **shared)
    tok.train([corpus], trainer)
    return lambda line: len(tok.encode(line, add_special_tokens=False))


def train_sentencepiece(algorithm: str, corpus: str, like: str, size: int) -> Count:
    from sentencepiece import SentencePieceProcessor, SentencePieceTrainer

    model = io.BytesIO()
    SentencePieceTrainer.train(
        input=corpus,
        model_writer=model,
        model_type=algorithm,
        vocab_size=size,
        character_coverage=1.0,
        max_sentence_length=1 << 20,
        minloglevel=2,
    )
    tok = SentencePieceProcessor(model_proto=model.getvalue())
    return lambda line: len(tok.encode(line))


def train_gigabpe(algorithm: str, corpus: str, like: str, size: int) -> Count:
    import gigabpe

    gigabpe.train_bpe([corpus], vocab_size=size, pretokenizer="bytelevel")
    return None


def train_gigatoken(algorithm: str, corpus: str, like: str, size: int) -> Count:
    import gigatoken

    gigatoken.train_bpe(Path(corpus), size, [])
    return None


def measure(library: str, algorithm: str, corpus: Path, unseen: Path, like: str, size: int) -> str:
    importlib.import_module(library)
    started = time.perf_counter()
    count = globals()[f"train_{library}"](algorithm, str(corpus), like, size)
    figures = f"{time.perf_counter() - started:8.2f} s {peak_mebibytes():7.0f} MiB"
    with unseen.open(encoding="utf-8", newline="\n") as lines:
        return f"{figures} {sum(map(count, lines)):12,} tokens" if count else figures


def prepare(corpus: Path, folder: Path, grow: bool) -> list[Path]:
    """Write the smaller corpus, the larger one and the unseen text."""
    small, large, unseen = (folder / name for name in ("small", "large", "unseen"))
    with corpus.open("rb") as file:
        lines = file.readlines()
    cut = len(lines) * 95 // 100
    unseen.write_bytes(b"".join(lines[cut:]))
    small.write_bytes(b"".join(lines[: cut // SCALE if grow else cut]))
    with large.open("wb") as file:
        for _ in range(1 if grow else SCALE):
            file.writelines(lines[:cut])
    return [small, large, unseen]


@click.command(help=__doc__)
@click.argument("corpus", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--algorithm", "algorithms", multiple=True, type=click.Choice(list(PEERS)))
@click.option("--vocab-size", default=32_000, show_default=True)
@click.option("--skip", multiple=True, metavar="LIBRARY", help="Leave a trainer out. Repeatable.")
@click.option("--grow", is_flag=True, help="Compare CORPUS with its first tenth.")
@click.option("--large-peers", is_flag=True, help="Run the peers on the larger corpus too.")
def main(
    corpus: Path,
    algorithms: tuple[str, ...],
    vocab_size: int,
    skip: tuple[str, ...],
    grow: bool,
    large_peers: bool,
) -> None:
    from huggingface_hub import hf_hub_download

    with tempfile.TemporaryDirectory() as folder:
        small, large, unseen = prepare(corpus, Path(folder), grow)
        for algorithm in algorithms or PEERS:
            like = hf_hub_download(PIPELINES[algorithm], "tokenizer.json")
            peers = [p for p in PEERS[algorithm] if p not in skip and importlib.util.find_spec(p)]
            for file, rivals in (small, peers), (large, peers if large_peers else []):
                for library in "ctok", *rivals:
                    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
                        job = library, algorithm, file, unseen, like, vocab_size
                        figures = process.submit(measure, *job).result()
                    megabytes = file.stat().st_size / 1e6
                    print(f"{algorithm:10}{megabytes:7.0f} MB  {library:14}{figures}", flush=True)


if __name__ == "__main__":
    main()

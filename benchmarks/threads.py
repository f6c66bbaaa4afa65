"""Measure how `encode_batch` scales with threads, in MB/s.

    python benchmarks/threads.py english.jsonl cjk.jsonl

The first rows give each number of threads at first sight of a corpus, and in a second pass. Then
all threads are compared with as many processes, and with one thread on small batches.
"""

import argparse
import multiprocessing
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from threading import Barrier

from harness import Model, copy_corpus, find_model, megabytes, read_documents
from workloads import WARM_UP, Plan, in_batches, short_lines, speed_of

import ctok
from ctok_core.engine.cpus import usable_cpus

MODELS = ["openai-community/gpt2", "google-bert/bert-base-uncased", "google-t5/t5-small"]
BATCH_SIZES = [2, 8, 32, 128, 512, 2048, 8192]


def fresh_tokenizer(model: Model, threads: int) -> ctok.Tokenizer:
    tok = ctok.load(model.path)
    tok.encode_batch([WARM_UP] * 256, threads=threads)
    return tok


def two_passes(model: Model, documents: list[str], threads: int) -> list[float]:
    encode = partial(fresh_tokenizer(model, threads).encode_batch, threads=threads)
    return [speed_of(Plan(encode, [documents], documents)) for _ in range(2)]


def best_of(rounds: list[list[float]]) -> list[float]:
    return [max(speeds) for speeds in zip(*rounds, strict=True)]


def print_scaling(label: str, model: Model, documents: list[str], repeats: int) -> None:
    cpus = usable_cpus()
    counts = sorted({cpus, *(2**power for power in range(cpus.bit_length()))})
    speeds = {
        count: best_of([two_passes(model, documents, count) for _ in range(repeats)])
        for count in counts
    }
    for index, name in enumerate(["first", "second"]):
        figures = ", ".join(f"{count}: {speeds[count][index]:.0f}" for count in counts)
        gain = speeds[cpus][index] / speeds[1][index]
        print(f"{f'{label}, {name} pass':44} {gain:5.2f}x  {figures}", flush=True)


def time_share(
    model: Model, texts: list[str], threads: int, barrier: Barrier
) -> tuple[float, float]:
    """Return when the encoding began and ended, by a clock that all processes share."""
    tok = fresh_tokenizer(model, threads)
    barrier.wait()
    start = time.perf_counter()
    _kept = tok.encode_batch(texts, threads=threads)
    return start, time.perf_counter()


def parallel_seconds(model: Model, shares: list[list[str]], threads: int) -> float:
    """Encode each share in a process of its own, all at once."""
    context = multiprocessing.get_context("spawn")
    with context.Manager() as manager, ProcessPoolExecutor(len(shares), context) as pool:
        encode = partial(time_share, model, threads=threads, barrier=manager.Barrier(len(shares)))
        starts, ends = zip(*pool.map(encode, shares), strict=True)
    return max(ends) - min(starts)


def print_against(label: str, other: str, rounds: list[list[float]]) -> None:
    threads, others = best_of(rounds)
    print(f"{label:44} {threads / others:5.2f}x  threads {threads:.0f}, {other} {others:.0f}")


def compare_with_processes(model: Model, documents: list[str], repeats: int) -> None:
    size = megabytes(documents)
    for count in sorted({2, usable_cpus()}):
        ways = ([documents], count), ([documents[i::count] for i in range(count)], 1)
        rounds = [[size / parallel_seconds(model, *way) for way in ways] for _ in range(repeats)]
        print_against(f"{count} cores", "processes", rounds)


def compare_small_batches(model: Model, lines: list[str], repeats: int) -> None:
    def speed(batch_size: int, threads: int) -> float:
        encode = partial(fresh_tokenizer(model, threads).encode_batch, threads=threads)
        return speed_of(Plan(encode, in_batches(lines, batch_size), lines))

    for batch_size in BATCH_SIZES:
        rounds = [[speed(batch_size, usable_cpus()), speed(batch_size, 1)] for _ in range(repeats)]
        print_against(f"batches of {batch_size} lines", "one thread", rounds)


def main(folder: Path) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", nargs="+", type=Path, metavar="CORPUS", help="as for run.py")
    parser.add_argument("--models", nargs="+", default=MODELS, help="Hub ids or files")
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    models = list(map(find_model, options.models))
    corpora = {
        path.name.partition(".")[0]: read_documents(copy_corpus(path, folder / "copy.jsonl"), 1e9)
        for path in options.corpora
    }
    for model in models:
        for name, documents in corpora.items():
            print_scaling(f"{model.name} {name}", model, documents, options.repeats)
    documents = next(iter(corpora.values()))
    compare_with_processes(models[0], documents, options.repeats)
    compare_small_batches(models[0], short_lines(documents), options.repeats)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary))

"""Times a stock transformers tokenizer against the same one under ctok.accelerate.

    python benchmarks/transformers_calls.py [TEXTS]

TEXTS is a UTF-8 text file; the default is the prose of Python's own help. Each timed call gets a
batch of 32 sentences in turn. Times are CPU time on one thread, the best of several rounds.
"""

import os
import pickle
import sys
import time
from collections.abc import Callable, Sequence
from multiprocessing.reduction import ForkingPickler
from pathlib import Path
from typing import Any

os.environ.update(CTOK_THREADS="1", TOKENIZERS_PARALLELISM="false", OMP_NUM_THREADS="1")

import datasets
from transformers import AutoTokenizer

import ctok

MODELS = ["google-bert/bert-base-uncased", "openai-community/gpt2", "google-t5/t5-small"]
BATCH_SIZE, BATCH_COUNT, ROUNDS, MAPPED_ROWS = 32, 20, 7, 20_000
OPTIONS = {"padding": True, "truncation": True, "return_tensors": "pt"}


def read_sentences() -> list[str]:
    from pydoc_data.topics import topics

    text = Path(sys.argv[1]).read_text("utf-8-sig") if sys.argv[1:] else " ".join(topics.values())
    sentences = (" ".join(sentence.split()) for sentence in ctok.sentences(text))
    return [sentence for sentence in sentences if 40 <= len(sentence) <= 240]


def tasks(stock: Any, batches: list[list[str]]) -> dict[str, tuple[Callable[..., Any], list[Any]]]:
    """Return each task's function of a tokenizer and an input, and its inputs."""
    features = [[dict(stock(text)) for text in batch] for batch in batches]
    tensors = [stock(batch, **OPTIONS)["input_ids"] for batch in batches]
    return {
        "call": (lambda tok, batch: tok(batch, **OPTIONS), batches),
        "call, lists": (lambda tok, batch: tok(batch, padding=True, truncation=True), batches),
        "offsets": (lambda tok, batch: tok(batch, return_offsets_mapping=True, **OPTIONS), batches),
        "pad": (lambda tok, rows: tok.pad(rows, return_tensors="pt"), features),
        "batch_decode": (lambda tok, ids: tok.batch_decode(ids, skip_special_tokens=True), tensors),
        "call and pickle": (lambda tok, batch: pickle.dumps(tok(batch, **OPTIONS)), batches),
        "call, worker to parent": (
            lambda tok, batch: pickle.loads(ForkingPickler.dumps(tok(batch, **OPTIONS))),
            batches,
        ),
    }


def best_seconds(
    work: Callable[..., Any], tokenizers: Sequence[Any], inputs: list[Any]
) -> list[float]:
    """The tokenizers take turns, so that a busy machine slows them alike."""
    best = [float("inf")] * len(tokenizers)
    for _ in range(ROUNDS):
        for side, tokenizer in enumerate(tokenizers):
            start = time.process_time()
            for item in inputs:
                work(tokenizer, item)
            best[side] = min(best[side], (time.process_time() - start) / len(inputs))
    return best


def map_dataset(tokenizer: Any, data: datasets.Dataset) -> None:
    data.map(lambda batch: tokenizer(batch["text"], truncation=True), batched=True)


def main() -> None:
    datasets.disable_progress_bars()
    sentences = read_sentences()
    starts = range(0, min(len(sentences), BATCH_SIZE * BATCH_COUNT), BATCH_SIZE)
    batches = [sentences[start : start + BATCH_SIZE] for start in starts]
    rows = [sentences[row % len(sentences)] for row in range(MAPPED_ROWS)]
    data = datasets.Dataset.from_dict({"text": rows})
    print(
        f"{len(sentences):,} sentences of {sum(map(len, sentences)) // len(sentences)} characters"
    )
    print("| Model | Task | Stock, µs | ctok, µs | Gain |\n|---|---|--:|--:|--:|")
    for model in MODELS:
        stock = AutoTokenizer.from_pretrained(model)
        stock.pad_token = stock.pad_token or stock.eos_token
        both = stock, ctok.accelerate(stock, strict=True)
        mapping = {f"datasets.map, {MAPPED_ROWS:,} rows": (map_dataset, [data])}
        for name, (work, inputs) in (tasks(stock, batches) | mapping).items():
            slow, fast = best_seconds(work, both, inputs)
            print(
                f"| {model} | {name} | {slow * 1e6:,.0f} | {fast * 1e6:,.0f} | {slow / fast:.1f}x |"
            )


if __name__ == "__main__":
    main()

"""Times each stand-in of ctok.compat against its original, on one thread and with warm caches.

    python benchmarks/compat.py

The texts are the lines of Python's own help. Times are CPU time, the best of several rounds.
"""

import os
import time
from collections.abc import Callable
from pydoc_data.topics import topics
from typing import Any

os.environ.update(CTOK_THREADS="1", TOKENIZERS_PARALLELISM="false")

import sentencepiece
import tiktoken
import tokenizers
from huggingface_hub import hf_hub_download

import ctok
from ctok.compat import sentencepiece as our_sentencepiece
from ctok.compat import tiktoken as our_tiktoken
from ctok.compat import tokenizers as our_tokenizers
from ctok.formats.openai import R50K_PATTERN

ROUNDS = 5
LINES = [line for line in "\n".join(topics.values()).splitlines() if len(line) > 30][:4000]


def compare(library: str, sides: list[Any], tasks: dict[str, Callable[[Any], Any]]) -> None:
    for name, work in tasks.items():
        best = [float("inf")] * 2
        for _ in range(ROUNDS):
            for side, subject in enumerate(sides):
                start = time.process_time()
                work(subject)
                best[side] = min(best[side], (time.process_time() - start) / len(LINES) * 1e6)
        print(f"| {library} | {name} | {best[0]:.2f} | {best[1]:.2f} | {best[0] / best[1]:.1f}x |")


def main() -> None:
    print("| Library | Call | Original, µs a line | ctok | Gain |\n|---|---|--:|--:|--:|")
    gpt2 = ctok.load("openai-community/gpt2")
    ranks = {gpt2.decode_bytes([rank]): rank for rank in range(50256)}
    parts = {"pat_str": R50K_PATTERN, "special_tokens": {"<|endoftext|>": 50256}}
    sides = [side.Encoding("", mergeable_ranks=ranks, **parts) for side in (tiktoken, our_tiktoken)]
    rows = sides[0].encode_batch(LINES)
    tasks = {
        "encode": lambda side: [side.encode(line) for line in LINES],
        "encode_batch": lambda side: side.encode_batch(LINES, num_threads=1),
        "decode": lambda side: [side.decode(row) for row in rows],
    }
    compare("tiktoken", sides, tasks)

    path = hf_hub_download("google-t5/t5-small", "spiece.model")
    sides = [
        side.SentencePieceProcessor(path, num_threads=1)
        for side in (sentencepiece, our_sentencepiece)
    ]
    rows = sides[0].encode(LINES)
    tasks |= {
        "encode_batch": lambda side: side.encode(LINES),
        "encode to pieces": lambda side: [side.encode(line, out_type=str) for line in LINES],
    }
    compare("sentencepiece", sides, tasks)

    path = hf_hub_download("google-bert/bert-base-uncased", "tokenizer.json")
    sides = [side.Tokenizer.from_file(path) for side in (tokenizers, our_tokenizers)]
    rows = [encoding.ids for encoding in sides[0].encode_batch(LINES)]
    tasks |= {
        "encode": lambda side: [side.encode(line).ids for line in LINES],
        "encode_batch": lambda side: [encoding.ids for encoding in side.encode_batch(LINES)],
        "encode to pieces": lambda side: [side.encode(line).tokens for line in LINES],
        "encode to offsets": lambda side: [side.encode(line).offsets for line in LINES],
    }
    compare("tokenizers", sides, tasks)


if __name__ == "__main__":
    main()

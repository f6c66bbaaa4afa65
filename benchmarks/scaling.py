"""Checks that time and memory grow linearly on the worst inputs, and not at all over many calls.

    python benchmarks/scaling.py [MODEL ...]

Each measurement has a process of its own, and takes CPU time on one thread. Linux only.
"""

import argparse
import itertools
import multiprocessing
import os
import string
import time
from pathlib import Path

import numpy as np
from huggingface_hub import hf_hub_download

import ctok

MODELS = ["openai-community/gpt2", "google-bert/bert-base-uncased", "google-t5/t5-small"]
RUNS = {"letter": "a", "space": " ", "digit": "7", "mark": "\u0301", "CJK": "中"}
# The multiplier of a short key's first 8 bytes in hash_key() of engine/cache.pxd.
CACHE_MULTIPLIER = 0x9E3779B97F4A7C15


def colliding_words(size):
    """Return 8-byte words whose hashes share their top 12 bits, and so crowd a few cache lines."""
    chance, found = np.random.default_rng(0), b""
    letters = np.frombuffer(string.ascii_letters.encode(), np.uint8)
    codes = np.array(list(itertools.product(letters, repeat=4)), np.uint8).view("<u4").ravel()
    endings = codes.astype(np.uint64) << np.uint64(32)
    while len(found) < size:
        start = int.from_bytes(b" " + chance.choice(letters, 3).tobytes(), "little")
        words = endings | np.uint64(start)
        found += words[words * np.uint64(CACHE_MULTIPLIER) >> np.uint64(52) == 0].tobytes()
    return found[:size].decode()


def mebibytes(field):
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(field)) / 1024


def cost_of_counting(path, text):
    tok = ctok.load(path)
    tok.count("warm up")
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    before, start = mebibytes("VmRSS"), time.process_time()
    tok.count(text)
    return time.process_time() - start, mebibytes("VmHWM") - before


def growth(step, count):
    """Return the MiB that `count` steps add, after a fifth as many to settle."""
    for number in range(count // 5):
        step(number)
    before = mebibytes("VmRSS")
    for number in range(count):
        step(number)
    return mebibytes("VmRSS") - before


def growth_over_calls(path, count):
    tok = ctok.load(path)

    def call(number):
        text = f"Call number {number % 1000}, in naïve words"
        tok.decode(tok.encode(text))
        if number % 20 == 0:
            tok.encode_batch([text, text]).tolist()
            tok([text, "a"], [text, "b"], truncation=True, max_length=12)
            tok.align(text).offsets  # noqa: B018

    return growth(call, count)


def growth_over_loads(path, count):
    return growth(lambda _: ctok.load(path).encode("A few words"), count)


def apart(function, *arguments):
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        return pool.apply(function, arguments)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", default=MODELS, help="files, or models on the Hub")
    parser.add_argument("--size", type=int, default=300_000, help="characters in the shorter text")
    parser.add_argument("--calls", type=int, default=2_000_000)
    parser.add_argument("--loads", type=int, default=2000)
    options = parser.parse_args()
    os.environ["CTOK_THREADS"] = "1"
    size = options.size
    texts = {name: character * 10 * size for name, character in RUNS.items()}
    texts["colliding"] = colliding_words(10 * size)
    for model in options.models:
        path = model if Path(model).exists() else hf_hub_download(model, "tokenizer.json")
        print(f"{model}: {size:,} characters, and ten times as many")
        for name, text in texts.items():
            (short, little), (long, much) = (
                apart(cost_of_counting, path, text[:length] + "x") for length in (size, 10 * size)
            )
            print(
                f"  {name:<10}{short * 1e3:7.1f} ms {long * 1e3:8.1f} ms {long / short:5.1f}x"
                f"{little:8.1f} MiB {much:7.1f} MiB"
            )
        print(
            f"  {options.calls:,} calls: {apart(growth_over_calls, path, options.calls):+.1f} MiB"
        )
        print(
            f"  {options.loads:,} loads: {apart(growth_over_loads, path, options.loads):+.1f} MiB"
        )


if __name__ == "__main__":
    main()

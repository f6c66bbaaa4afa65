"""Times one library on one workload. `rows.py` runs this in a fresh process and reads its JSON.

The tokenizer sees each text once, so a word cache helps only as much as it would on a user's
corpus. `steady` alone times a second pass: a later epoch, or a corpus of many GB.
"""

import gc
import importlib
import json
import pickle
import subprocess
import sys
import time
import zlib
from collections.abc import Callable, Sequence
from itertools import islice
from typing import Any, NamedTuple

import libraries
from harness import Model, megabytes, peak_mebibytes, read_documents

CHECKED_DOCUMENTS = 50
MOST_LINES = 100_000
PADDED_LINES = 32
WARM_UP = "Warm up the threads, über 日本 123.\n" * 40

# What a user would run to print a text's ids. The model's path and the text follow.
SCRIPT = "import sys, {0}; print({0}.{1}(sys.argv[1]).encode(sys.argv[2]){2})"
COMMANDS = {
    "ctok": ["-m", "ctok", "encode"],
    "tokenizers0": ["-c", SCRIPT.format("tokenizers", "Tokenizer.from_file", ".ids")],
    "splintr": ["-c", SCRIPT.format("splintr", "from_json", "")],
}


class Job(NamedTuple):
    library: str
    work: str
    model: Model
    corpus: str
    characters: float  # how much of the corpus to read
    simd: str = ""  # the value of CTOK_SIMD


class Plan(NamedTuple):
    function: Callable[[Any], Any]
    arguments: Sequence[Any]  # one for each call
    texts: Sequence[str] | None  # what the speed counts; with None it counts calls


def short_lines(documents: list[str]) -> list[str]:
    lines = (line[:200] for text in documents for line in text.split("\n") if len(line) > 20)
    return list(islice(lines, MOST_LINES))


def in_batches(lines: list[str], size: int) -> list[list[str]]:
    return [lines[start : start + size] for start in range(0, len(lines), size)]


def plan(job: Job, calls: libraries.Calls, documents: list[str]) -> Plan:
    match job.work:
        case "batch":
            calls["batch"]([WARM_UP] * 64)
            return Plan(calls["batch"], [documents], documents)
        case "steady":
            # Other str objects, since some libraries leave a UTF-8 copy in those that they read.
            calls["batch"](read_documents(job.corpus, job.characters))
            return Plan(calls["batch"], [documents], documents)
        case "arrow":
            import pyarrow

            calls["batch"](pyarrow.array([WARM_UP] * 64))
            return Plan(calls["batch"], [pyarrow.array(documents, "large_string")], documents)
        case "lists":
            return Plan(calls["encode"], documents, documents)
        case "offsets" | "count" | "tokenize" | "sample":
            return Plan(calls[job.work], documents, documents)
        case "decode" | "stream":
            return Plan(calls[job.work], list(map(calls["encode"], documents)), documents)
        case "short":
            lines = short_lines(documents)
            return Plan(calls["encode"], lines, lines)
        case "padded":
            lines = short_lines(documents)
            return Plan(calls["padded"], in_batches(lines, PADDED_LINES), lines)
        case "pairs":
            lines = short_lines(documents)
            return Plan(calls["pair"], list(zip(lines[::2], lines[1::2], strict=False)), lines)
        case "empty":
            return Plan(calls.get("plain", calls["encode"]), [""] * MOST_LINES, None)
        case "tiny":
            starts = [line.encode()[:20].decode(errors="ignore") for line in short_lines(documents)]
            return Plan(calls.get("plain", calls["encode"]), starts, None)
        case "huge":  # `characters` counts bytes here, and a smaller corpus is repeated
            data, size = "\n".join(documents).encode(), int(job.characters)
            text = (data * (size // len(data) + 1))[:size].decode(errors="ignore")
            return Plan(calls["batch"], [[text]], [text])
        case "unpickle":
            return Plan(pickle.loads, [pickle.dumps(calls["object"])], None)
        case "command":
            command = [sys.executable, *COMMANDS[job.library], job.model.path, "Hello, world"]
            return Plan(subprocess.check_output, [command], None)
    raise ValueError(f"there is no workload {job.work!r}")


def speed_of(plan: Plan) -> float:
    """Return MB or calls a second."""
    function, arguments, texts = plan
    gc.freeze()
    start = time.perf_counter()
    for argument in arguments:
        _kept = function(argument)  # a batch is freed after the clock stops
    seconds = time.perf_counter() - start
    return (len(arguments) if texts is None else megabytes(texts)) / seconds


def main(job: Job) -> None:
    documents = read_documents(job.corpus, job.characters)
    importlib.import_module(job.library.rstrip("01"))
    gc.freeze()
    memory_before, start = peak_mebibytes(), time.perf_counter()
    calls = getattr(libraries, job.library)(job.model)
    calls["encode"](WARM_UP)
    speed = 1 / (time.perf_counter() - start)
    if job.work != "load":
        speed = speed_of(plan(job, calls, documents))
    memory = peak_mebibytes() - memory_before
    checked = [] if job.work == "padded" else documents[:CHECKED_DOCUMENTS]  # padding stays on
    checks = [zlib.crc32(repr(list(calls["encode"](text))).encode()) for text in checked]
    print(json.dumps({"speed": speed, "memory": memory, "checks": checks}))


if __name__ == "__main__":
    given = Job(*json.loads(sys.argv[1]))
    main(given._replace(model=Model(*given.model)))

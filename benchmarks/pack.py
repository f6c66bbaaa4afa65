"""`ctok.pack` beside gigatoken's `encode_files` followed by writing the array.

The corpora are repeated up to the size asked for, once as JSON Lines and once as text with a
document a line. Each run has a process of its own, and is timed from a loaded tokenizer to a
written file. ctok's time includes syncing to the disk; gigatoken's is given without and with
that. Both must write the same ids.
"""

import argparse
import filecmp
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path


def run_ctok(model: str, corpus: str, output: str) -> dict[str, float]:
    from ctok import load, pack

    tokenizer = load(model)
    began, cpu = time.perf_counter(), time.process_time()
    pack(tokenizer, corpus, output, add_special_tokens=False)
    seconds = time.perf_counter() - began
    return {"written": seconds, "synced": seconds, "cpu": time.process_time() - cpu}


def run_gigatoken(model: str, corpus: str, output: str) -> dict[str, float]:
    import awkward
    import gigatoken
    import numpy as np

    tokenizer = gigatoken.Tokenizer(model)
    if corpus.endswith(".jsonl"):
        source = gigatoken.JsonlFileSource([corpus])
    else:
        source = gigatoken.TextFileSource([corpus], separator="\n")
    began, cpu = time.perf_counter(), time.process_time()
    ids = awkward.to_numpy(awkward.flatten(tokenizer.encode_files(source)))
    with open(output, "wb") as file:
        ids.astype(np.min_scalar_type(tokenizer.vocab_size - 1), copy=False).tofile(file)
        written, cpu = time.perf_counter() - began, time.process_time() - cpu
        os.fsync(file.fileno())
    return {"written": written, "synced": time.perf_counter() - began, "cpu": cpu}


def peak_mib() -> float:
    """Linux only. The figure from getrusage would include the parent's memory."""
    return int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]) / 1024


def write_corpus(path: Path, sources: list[Path], size: int) -> None:
    lines = [line for source in sources for line in source.read_bytes().splitlines()]
    if path.suffix == ".txt":
        texts = (json.loads(line)["text"].encode() for line in lines)
        lines = [line for text in texts for line in text.splitlines() if line.strip()]
    data = b"\n".join([*lines, b""])
    with path.open("wb") as file:
        while (left := size - file.tell()) > 0:
            file.write(data[: data.find(b"\n", left) + 1 or None])
        os.fsync(file.fileno())


def measure(python: str, name: str, model: str, corpus: Path) -> dict[str, float]:
    output = corpus.with_name(f"{name}.bin")
    output.unlink(missing_ok=True)
    command = [python, __file__, "--run", name, model, str(corpus), str(output)]
    result: dict[str, float] = json.loads(subprocess.check_output(command))
    return result


def compare(corpus: Path, model: str, peer: str, repeats: int) -> None:
    pythons = {"ctok": sys.executable, "gigatoken": peer}
    rounds = [
        {name: measure(python, name, model, corpus) for name, python in pythons.items()}
        for _ in range(repeats)
    ]
    if not filecmp.cmp(corpus.with_name("ctok.bin"), corpus.with_name("gigatoken.bin"), False):
        sys.exit(f"{corpus.name}: the ids differ")
    megabytes = corpus.stat().st_size / 1e6
    best = {
        name: {key: min(runs[name][key] for runs in rounds) for key in ("written", "synced", "cpu")}
        for name in pythons
    }
    for name, times in best.items():
        speeds = "  ".join(f"{key} {megabytes / value:5.0f} MB/s" for key, value in times.items())
        peak = max(runs[name]["peak"] for runs in rounds)
        print(f"{corpus.suffix:7}{name:10}{speeds}  peak {peak:5.0f} MiB")
    ratios = (f"{key} {best['gigatoken'][key] / own:9.2f}x" for key, own in best["ctok"].items())
    print(f"{corpus.suffix:7}{'ratio':10}{'  '.join(ratios)}", flush=True)


def main() -> None:
    if sys.argv[1:2] == ["--run"]:
        run = run_ctok if sys.argv[2] == "ctok" else run_gigatoken
        print(json.dumps({**run(*sys.argv[3:]), "peak": peak_mib()}))
        return
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", help="a tokenizer.json that gigatoken reads")
    parser.add_argument("corpora", nargs="+", type=Path, help='JSON Lines with the key "text"')
    parser.add_argument("--megabytes", type=int, default=1000)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--peer", default=sys.executable, help="a Python that has gigatoken")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        for suffix in (".txt", ".jsonl"):
            corpus = Path(folder, f"corpus{suffix}")
            write_corpus(corpus, options.corpora, options.megabytes * 10**6)
            compare(corpus, options.model, options.peer, options.repeats)
            corpus.unlink()


if __name__ == "__main__":
    main()

"""What the benchmarks share: corpora, model files, the peers' environments and peak memory.

The peers' processes import this module too, so it imports only the standard library at first.
"""

import json
import os
import re
import subprocess
import sys
import venv
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "ctok-benchmarks"

REFERENCES = ["tokenizers0", "tiktoken", "sentencepiece"]
RIVALS = ["tokenizers1", "gigatoken", "fastokens", "nanotoken", "tokie", "splintr"]
# tokenizers 0.23 and 1.0 share a name, so they need an environment each.
REQUIREMENTS = {
    "references": "tokenizers==0.23.3 tiktoken==0.14.0 sentencepiece==0.2.3 numpy",
    "rivals": "tokenizers==1.0.1 gigatoken==0.10.0 fastokens==0.3.5 nanotoken==0.1.0"
    " tokie==0.1.4 splintr-rs==0.22.0 gigabpe==0.1.0 numpy",
}


class Model(NamedTuple):
    name: str
    path: str  # the tokenizer.json
    original: str = ""  # the .tiktoken or .model file that it stands for
    pattern: str = ""  # the split pattern, which a rank file lacks


def python_with(library: str) -> str:
    """Return a Python that has the library. A peer is installed when it is first needed."""
    if library == "ctok":
        return sys.executable
    name = "references" if library in REFERENCES else "rivals"
    folder, wanted = CACHE / name, REQUIREMENTS[name]
    python = folder / ("Scripts" if os.name == "nt" else "bin") / "python"
    stamp = folder / "requirements"
    if not stamp.exists() or stamp.read_text() != wanted:
        print(f"Installing {wanted} in {folder}", file=sys.stderr)
        venv.create(folder, with_pip=True, clear=True)
        subprocess.run([python, "-m", "pip", "install", "-qq", *wanted.split()], check=True)
        stamp.write_text(wanted)
    return str(python)


def find_model(source: str) -> Model:
    """Take a Hub id or a tokenizer.json, with the .model or rank file beside it if there is one."""
    path = Path(source)
    if path.is_file():
        name = path.stem
        beside = [path.with_suffix(".tiktoken"), path.with_suffix(".model")]
    elif path.suffix == ".json":
        raise FileNotFoundError(f"{source}: no such file")
    else:
        from huggingface_hub import snapshot_download, utils

        utils.disable_progress_bars()
        folder = Path(snapshot_download(source, allow_patterns=["tokenizer.json", "*.model"]))
        name, path, beside = path.name, folder / "tokenizer.json", sorted(folder.glob("*.model"))
    original = next((str(file) for file in beside if file.exists()), "")
    pattern = ""
    if original.endswith(".tiktoken"):
        split = json.loads(path.read_bytes())["pre_tokenizer"]["pretokenizers"][0]
        pattern = split["pattern"]["Regex"]
    return Model(one_word(name), str(path), original, pattern)


def one_word(name: str) -> str:
    """A row's label is split at spaces when a report is read."""
    return "-".join(name.split())


def copy_corpus(source: Path, target: Path) -> Path:
    """Write any corpus that ctok reads as plain JSON Lines, for processes that lack ctok."""
    from ctok.corpus.reading import Corpus

    with target.open("w", encoding="utf-8", newline="\n") as file:
        for text in Corpus(source):
            print(json.dumps({"text": text}, ensure_ascii=False), file=file)
    if not target.stat().st_size:
        raise ValueError(f"{source} has no documents")
    return target


def read_documents(copy: str | Path, characters: float) -> list[str]:
    """Return the first documents of a file from `copy_corpus`."""
    documents, size = [], 0
    with open(copy, encoding="utf-8", newline="\n") as file:
        for line in file:
            documents.append(json.loads(line)["text"])
            size += len(line)
            if size > characters:
                break
    return documents


def megabytes(texts: Iterable[str]) -> float:
    return sum(len(text.encode()) for text in texts) / 1e6


def peak_mebibytes() -> float:
    """Linux only. getrusage would include the peak of the parent process."""
    status = Path("/proc/self/status")
    found = re.search(r"VmHWM:\s*(\d+)", status.read_text() if status.exists() else "")
    return int(found[1]) / 1024 if found else float("nan")

"""Telling model files apart."""

import enum
import re
from codecs import BOM_UTF8
from pathlib import Path


class Format(enum.Enum):
    TOKENIZER_JSON = "a tokenizer.json"
    SENTENCEPIECE = "a SentencePiece model"
    RANK_FILE = "a rank file"
    VOCAB_TXT = "a vocab.txt"
    VOCAB_JSON = "a vocab.json"
    MERGES_TXT = "a merges.txt"


_SUFFIXES = {
    ".json": Format.TOKENIZER_JSON,
    ".model": Format.SENTENCEPIECE,
    ".tiktoken": Format.RANK_FILE,
    ".txt": Format.VOCAB_TXT,
}
# What a folder may hold, from the most complete description to the least.
MODEL_FILES = ("tokenizer.json", "*.model", "*.tiktoken", "*vocab.json", "*vocab.txt")
_PARTNERS = (("vocab.json", "merges.txt"), ("encoder.json", "vocab.bpe"))
_HEAD_SIZE = 1 << 13


def format_of(data: bytes, path: Path) -> Format:
    """Go by content. The name decides only where content cannot, as in a broken file."""
    head = data[:_HEAD_SIZE].removeprefix(BOM_UTF8)
    text = head.lstrip()
    if not text:
        raise ValueError("the file is empty")
    if text.startswith(b"version https://git-lfs"):
        raise ValueError("this is a Git LFS pointer; fetch the file itself with `git lfs pull`")
    # The tag of the first piece, and somewhere after it that of a score or a type.
    if head.startswith(b"\n") and (b"\x15" in head or b"\x18" in head):
        return Format.SENTENCEPIECE
    if b"\0" in head:
        raise ValueError("neither a SentencePiece model nor UTF-8 text; save text files as UTF-8")
    if first_entry := re.match(rb'\{\s*".*?"\s*:\s*(.)', text):
        return Format.VOCAB_JSON if first_entry[1].isdigit() else Format.TOKENIZER_JSON
    if text.startswith(b"#version"):
        return Format.MERGES_TXT
    if re.match(rb"[A-Za-z0-9+/=]{4,}[ \t]+-?[0-9]+[ \t]*(\r|\n|\Z)", text):
        return Format.RANK_FILE
    return format_named(path) or Format.VOCAB_TXT


def format_named(path: Path) -> Format | None:
    """Return the format to write under this name."""
    if path.name.endswith("vocab.json"):
        return Format.VOCAB_JSON
    if path.name.endswith("merges.txt"):
        return Format.MERGES_TXT
    return _SUFFIXES.get(path.suffix.lower())


def model_file_in(folder: Path) -> Path | None:
    for name in MODEL_FILES:
        found = sorted(path for path in folder.glob(name) if not path.name.startswith("."))
        if len(found) > 1:
            names = " and ".join(path.name for path in found)
            raise ValueError(f"{folder} holds {names}; give the path of one")
        if found:
            return found[0]
    return None


def vocab_and_merges(path: Path, given: Format) -> tuple[Path, Path]:
    """Return the two files of a BPE model, given either."""
    is_vocab = given is Format.VOCAB_JSON
    for names in _PARTNERS:
        ending = names[0] if is_vocab else names[1]
        if path.name.endswith(ending):
            vocab, merges = (path.with_name(path.name.removesuffix(ending) + n) for n in names)
            return vocab, merges
    vocab, merges = map(path.with_name, _PARTNERS[0])
    return (path, merges) if is_vocab else (vocab, path)

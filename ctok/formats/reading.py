"""From a name or a path to a spec."""

import errno
import os
from collections.abc import Mapping
from pathlib import Path

from ctok.formats import tokenizer_json
from ctok.formats.detection import (
    MODEL_FILES,
    Format,
    format_named,
    format_of,
    model_file_in,
    vocab_and_merges,
)
from ctok.formats.files import naming, read_bytes
from ctok.spec import Spec

_OPTIONS_FOR = {
    "lowercase": Format.VOCAB_TXT,
    "pattern": Format.RANK_FILE,
    "special_tokens": Format.RANK_FILE,
}


def read(
    source: str | os.PathLike[str],
    *,
    revision: str | None = None,
    lowercase: bool | None = None,
    pattern: str | None = None,
    special_tokens: Mapping[str, int] | None = None,
) -> Spec:
    """Read a file, a folder, one of OpenAI's encodings or a Hub model, tried in that order.

    `revision` is for the Hub, `lowercase` for a vocab.txt, and the other two for rank files.
    What is missing raises FileNotFoundError, and what is malformed or unsupported ValueError.
    """
    path = Path(source)
    if not os.fspath(source):
        raise ValueError("the model's name is empty; give a Hub id, a folder or a file")
    if path.exists():
        if revision is not None:
            raise ValueError(f"revision= is for Hub models, and {path} is a local path")
    elif not isinstance(source, str) or _is_plainly_a_path(source):
        raise FileNotFoundError(errno.ENOENT, "No such file or folder", os.fspath(source))
    else:
        from ctok.formats import hub, openai

        if source in openai.ENCODINGS and revision is None:
            with naming(path):
                _check_options(Format.RANK_FILE, lowercase=lowercase)
                return openai.read(source, pattern, special_tokens)
        path = hub.download(source, revision)

    if not path.is_dir():
        return _read_file(path, lowercase, pattern, special_tokens)
    from ctok.formats import tokenizer_config

    file = model_file_in(path)
    if file is None:
        raise FileNotFoundError(f"{source} holds no model file: {', '.join(MODEL_FILES)}")
    spec = _read_file(file, lowercase, pattern, special_tokens)
    return tokenizer_config.with_call_defaults(spec, tokenizer_config.read_call_defaults(path))


def _is_plainly_a_path(source: str) -> bool:
    """A Hub id is `name` or `owner/name`, and does not end as model files do."""
    parts = source.split("/")
    return (
        len(parts) > 2
        or format_named(Path(source)) is not None
        or any(not part or part[0] in ".~" for part in parts)
        or any(character in source for character in "\\: ")
    )


def _check_options(found: Format, **options: object) -> None:
    for name, value in options.items():
        if value is not None and found is not _OPTIONS_FOR[name]:
            raise ValueError(f"{name}= is for {_OPTIONS_FOR[name].value}, not {found.value}")


def _read_file(
    path: Path,
    lowercase: bool | None,
    pattern: str | None,
    special_tokens: Mapping[str, int] | None,
) -> Spec:
    with naming(path):
        data = read_bytes(path)
        found = format_of(data, path)
        _check_options(found, lowercase=lowercase, pattern=pattern, special_tokens=special_tokens)
        match found:
            case Format.TOKENIZER_JSON:
                return tokenizer_json.parse(data)
            case Format.SENTENCEPIECE:
                from ctok.formats import sentencepiece_model

                return sentencepiece_model.parse(data)
            case Format.RANK_FILE:
                from ctok.formats import openai

                return openai.parse_rank_file(data, pattern, special_tokens)
            case Format.VOCAB_TXT:
                from ctok.formats import vocab_txt

                return vocab_txt.read(data, path.parent, lowercase)
            case Format.VOCAB_JSON | Format.MERGES_TXT:
                from ctok.formats import vocab_merges

                return vocab_merges.read(*vocab_and_merges(path, found))

"""Reading and writing model files. A format's module is imported when it is first needed."""

import os
from collections.abc import Mapping
from pathlib import Path

from ctok.formats import tokenizer_json
from ctok.spec import Spec


def read(
    source: str | os.PathLike[str],
    *,
    revision: str | None = None,
    lowercase: bool | None = None,
    pattern: str | None = None,
    special_tokens: Mapping[str, int] | None = None,
) -> Spec:
    """Read a Hub id, a folder or a file."""
    path = Path(source)
    if path.is_dir():
        path /= "tokenizer.json"
    elif not path.exists():
        from huggingface_hub import hf_hub_download

        path = Path(hf_hub_download(str(source), "tokenizer.json", revision=revision))
    try:
        return tokenizer_json.parse(path.read_bytes())
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None

"""Reading and writing model files. A format's module is imported when it is first needed."""

import os

from ctok.formats import tokenizer_json
from ctok.formats.reading import read
from ctok.spec import Spec

__all__ = ["read", "tokenizer_json", "write"]


def write(spec: Spec, path: str | os.PathLike[str], *, allow_changes: bool = False) -> list[str]:
    """Save a spec atomically, in the format that the file's name says.

    If that format would give some text other ids, raise a ValueError that says how. With
    `allow_changes`, write the nearest that the format can hold, and return the differences.
    """
    from ctok.formats.writing import write_files

    return write_files(spec, path, allow_changes)

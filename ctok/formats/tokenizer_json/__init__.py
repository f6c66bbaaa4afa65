"""The tokenizer.json of Hugging Face's tokenizers."""

from ctok.formats.tokenizer_json.reading import parse
from ctok.spec import Spec

__all__ = ["dump", "parse"]


def dump(spec: Spec, *, allow_changes: bool = False) -> bytes:
    """Return the content of a tokenizer.json. `allow_changes` is as in `ctok.formats.write`."""
    from ctok.formats.conversion import accepted
    from ctok.formats.tokenizer_json.writing import serialize

    data, changes = serialize(spec)
    accepted(changes, allow_changes)
    return data

"""Decoding JSON into checked types."""

from codecs import BOM_UTF8
from typing import Annotated, Any

import msgspec

from ctok_core.vocabulary import ID_LIMIT

Id = Annotated[int, msgspec.Meta(ge=0, lt=ID_LIMIT)]
Count = Annotated[int, msgspec.Meta(ge=0)]


def decode(data: bytes | memoryview | msgspec.Raw, kind: Any, place: str = "") -> Any:
    """Decode UTF-8 JSON as `kind`. `place` names the value in errors."""
    view = memoryview(data)
    try:
        return msgspec.json.decode(view[3:] if bytes(view[:3]) == BOM_UTF8 else view, type=kind)
    except RecursionError:
        raise ValueError("the JSON is nested too deeply") from None
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise ValueError(f"{place}: {error}" if place else str(error)) from None


def convert(value: object, kind: Any, place: str) -> Any:
    """Check an already decoded value, and return it as `kind`."""
    try:
        return msgspec.convert(value, kind)
    except msgspec.ValidationError as error:
        raise ValueError(f"{place}: {error}") from None

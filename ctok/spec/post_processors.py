"""Post-processors put special tokens around one or two sequences, and may trim offsets."""

from typing import Literal

import msgspec

from ctok.spec.part import Chained, Part


class PostProcessor(Part, frozen=True):
    pass


class Slot(msgspec.Struct, frozen=True):
    """Where a template takes the first ("A") or second ("B") sequence."""

    sequence: Literal["A", "B"]
    type_id: int = 0


class SpecialToken(msgspec.Struct, frozen=True):
    """Fixed tokens in a template. Nearly always there is one, and `name` is its spelling."""

    name: str
    ids: tuple[int, ...]
    tokens: tuple[str, ...]
    type_id: int = 0


class TemplateProcessing(PostProcessor, frozen=True):
    single: tuple[Slot | SpecialToken, ...] = (Slot("A"),)
    pair: tuple[Slot | SpecialToken, ...] = (Slot("A"), Slot("B", 1))


class BertProcessing(PostProcessor, frozen=True):
    sep: tuple[str, int]
    cls: tuple[str, int]


class RobertaProcessing(PostProcessor, frozen=True):
    sep: tuple[str, int]
    cls: tuple[str, int]
    trim_offsets: bool = True
    add_prefix_space: bool = True


class ByteLevel(PostProcessor, frozen=True):
    add_prefix_space: bool = True
    trim_offsets: bool = True
    use_regex: bool = True  # kept for saving


class Sequence(PostProcessor, Chained, frozen=True):
    processors: tuple[PostProcessor, ...]

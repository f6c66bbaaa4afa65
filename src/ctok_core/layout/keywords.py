"""The types of a call's arguments. `Options` checks their values."""

from collections.abc import Iterable, Sequence
from typing import Literal, TypedDict

# A text, its words, or a batch of either. The samples of a batch may also be pairs of those.
Inputs = str | Iterable[str | Sequence[str] | Sequence[Sequence[str]]]


class Keywords(TypedDict, total=False):
    padding: bool | Literal["longest", "max_length", "do_not_pad"]
    truncation: (
        bool | Literal["longest_first", "only_first", "only_second", "do_not_truncate"] | None
    )
    max_length: int | None
    pad_id: int | None
    add_special_tokens: bool
    stride: int | None
    return_overflowing_tokens: bool
    truncation_side: Literal["left", "right"] | None
    padding_side: Literal["left", "right"] | None
    pad_to_multiple_of: int | None
    pad_type_id: int | None
    is_split_into_words: bool
    special: Literal["match", "text", "error"] | None
    threads: int | None

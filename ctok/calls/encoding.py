"""Tokens together with where they came from. Every list is built when it is first read."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any, Generic, Self, TypeVar, overload

import numpy as np
from numpy.typing import NDArray

from ctok_core.layout.layout import Layout

Span = tuple[int, int]
_Item = TypeVar("_Item")


class _Column(Generic[_Item]):
    """Like cached_property, but without its lock, which costs more than a short list."""

    def __init__(self, key: str) -> None:
        self._key = key

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    @overload
    def __get__(self, encoding: None, owner: type) -> Self: ...
    @overload
    def __get__(self, encoding: "Encoding", owner: type) -> list[_Item]: ...
    def __get__(self, encoding: "Encoding | None", owner: type) -> Any:
        if encoding is None:
            return self
        values = encoding._layout.row(self._key, encoding._row)
        setattr(encoding, self._name, values)
        return values


class Encoding:
    """The tokens of a text or a pair. Offsets count the characters of the original str.

    Tokens of the template and padding have the offsets (0, 0), and no word or sequence.
    A look-up that finds nothing returns None.
    """

    ids = _Column[int]("input_ids")
    offsets = _Column[Span]("offset_mapping")
    word_ids = _Column[int | None]("word_ids")
    type_ids = _Column[int]("token_type_ids")
    sequence_ids = _Column[int | None]("sequence_ids")
    attention_mask = _Column[int]("attention_mask")
    special_tokens_mask = _Column[int]("special_tokens_mask")

    def __init__(self, layout: Layout, row: int) -> None:
        self._layout, self._row = layout, row

    def __reduce__(self) -> tuple[type[Self], tuple[Layout, int]]:
        return type(self), (self._layout, self._row)

    def __len__(self) -> int:
        return len(self.ids)

    def __repr__(self) -> str:
        shown = ", ".join(map(repr, self.tokens[:12])) + ", ..." * (len(self) > 12)
        return f"<ctok.Encoding of {len(self):,} tokens: {shown}>"

    @cached_property
    def tokens(self) -> list[str]:
        """The spelling of each id. A pad id from outside the vocabulary has an empty one."""
        return [token or "" for token in map(self._layout.spell, self.ids)]

    @cached_property
    def overflowing(self) -> list["Encoding"]:
        """The windows that were cut off, if the call had `return_overflowing_tokens=True`."""
        return [Encoding(self._layout, row) for row in self._layout.overflow_of(self._row)]

    @property
    def n_sequences(self) -> int:
        return self._layout.sequence_count

    def token_to_sequence(self, token_index: int) -> int | None:
        return self.sequence_ids[token_index] if 0 <= token_index < len(self) else None

    def token_to_chars(self, token_index: int) -> Span | None:
        return None if self.token_to_sequence(token_index) is None else self.offsets[token_index]

    def token_to_word(self, token_index: int) -> int | None:
        return self.word_ids[token_index] if 0 <= token_index < len(self) else None

    def word_to_tokens(self, word_index: int, sequence_index: int = 0) -> Span | None:
        """Return the index of a word's first token, and the one after its last."""
        return self._word_tokens.get((sequence_index, word_index))

    def word_to_chars(self, word_index: int, sequence_index: int = 0) -> Span | None:
        if tokens := self.word_to_tokens(word_index, sequence_index):
            return self.offsets[tokens[0]][0], self.offsets[tokens[1] - 1][1]
        return None

    def char_to_token(self, char_pos: int, sequence_index: int = 0) -> int | None:
        """Return the index of the first token that covers a character."""
        tokens = self._char_tokens
        return tokens.get(sequence_index, {}).get(char_pos)

    def char_to_word(self, char_pos: int, sequence_index: int = 0) -> int | None:
        token = self.char_to_token(char_pos, sequence_index)
        return None if token is None else self.word_ids[token]

    @cached_property
    def _word_tokens(self) -> dict[tuple[int | None, int], Span]:
        spans: dict[tuple[int | None, int], Span] = {}
        for token, (sequence, word) in enumerate(
            zip(self.sequence_ids, self.word_ids, strict=True)
        ):
            if word is not None:
                first, _ = spans.get((sequence, word), (token, token))
                spans[sequence, word] = first, token + 1
        return spans

    @cached_property
    def _char_tokens(self) -> dict[int | None, dict[int, int]]:
        tokens: dict[int | None, dict[int, int]] = {}
        for token, (sequence, span) in enumerate(zip(self.sequence_ids, self.offsets, strict=True)):
            found = tokens.setdefault(sequence, {})
            for character in range(*span):
                found.setdefault(character, token)
        return tokens


class Encodings(Sequence[Encoding]):
    """An Encoding for each row of a batch, and all rows as flat int64 arrays.

    Row `i` lies from `starts[i]` to `starts[i + 1]`. Overflow windows are rows of their own.
    """

    def __init__(self, layout: Layout) -> None:
        self._layout = layout

    def __reduce__(self) -> tuple[type[Self], tuple[Layout]]:
        return type(self), (self._layout,)

    def __len__(self) -> int:
        return len(self._layout)

    @overload
    def __getitem__(self, index: int) -> Encoding: ...
    @overload
    def __getitem__(self, index: slice) -> list[Encoding]: ...
    def __getitem__(self, index: int | slice) -> Encoding | list[Encoding]:
        rows = range(len(self))[index]
        if isinstance(rows, range):
            return [Encoding(self._layout, row) for row in rows]
        return Encoding(self._layout, rows)

    def __iter__(self) -> Iterator[Encoding]:
        return (Encoding(self._layout, row) for row in range(len(self)))

    def __repr__(self) -> str:
        return f"<ctok.Encodings of {len(self):,} rows>"

    @cached_property
    def ids(self) -> NDArray[np.int64]:
        return self._layout.flat("input_ids")

    @cached_property
    def offsets(self) -> NDArray[np.int64]:
        """A start and an end for each token."""
        return self._layout.flat("offset_mapping")

    @cached_property
    def word_ids(self) -> NDArray[np.int64]:
        """Each token's word, or -1."""
        return self._layout.flat("word_ids")

    @cached_property
    def sequence_ids(self) -> NDArray[np.int64]:
        """Which text of its pair each token is from, or -1."""
        return self._layout.flat("sequence_ids")

    @cached_property
    def starts(self) -> NDArray[np.int64]:
        return np.cumsum([0, *self._layout.lengths()], dtype=np.int64)

    @cached_property
    def samples(self) -> NDArray[np.int64]:
        """Which text each row comes from."""
        return np.array(self._layout.samples(), np.int64)

"""tokenizers' Tokenizer, for encoding and decoding, on ctok's engine."""

import os
from collections.abc import Iterable, Mapping
from operator import index
from pathlib import Path
from typing import Any, Literal, Self

import msgspec

from ctok import spec
from ctok.atomic import atomic_write
from ctok.compat.deferred import Call, Encoding
from ctok.compile.template import compile_template, fixed_ids
from ctok.formats import read, tokenizer_json
from ctok.spec import Padding, Side, Truncation
from ctok.tokenizer import Ids
from ctok.tokenizer import Tokenizer as NativeTokenizer

__all__ = ["AddedToken", "Encoding", "Tokenizer"]


class AddedToken(msgspec.Struct):
    content: str
    single_word: bool = False
    lstrip: bool = False
    rstrip: bool = False
    normalized: bool | None = None  # None normalizes all but special tokens
    special: bool = False

    def __str__(self) -> str:
        return self.content


class Tokenizer:
    """Load one with from_file, from_str, from_buffer or from_pretrained."""

    # Assigning a normalizer or another part is then an error, where it would do nothing.
    __slots__ = ("_native", "_padding", "_truncation", "encode_special_tokens")

    def __init__(self, parts: spec.Spec) -> None:
        if not isinstance(parts, spec.Spec):
            raise TypeError("load a tokenizer with from_file, or build one with ctok.Tokenizer")
        truncation, padding = parts.truncation, parts.padding
        self._truncation = truncation if truncation and truncation.always else None
        self._padding = padding if padding and padding.always else None
        self._native = NativeTokenizer.from_spec(
            msgspec.structs.replace(parts, truncation=None, padding=None)
        )
        self.encode_special_tokens = False

    @classmethod
    def from_file(cls, path: str | os.PathLike[str]) -> Self:
        return cls(read(Path(path)))

    @classmethod
    def from_str(cls, json: str | bytes) -> Self:
        return cls(tokenizer_json.parse(json))

    from_buffer = from_str

    @classmethod
    def from_pretrained(cls, identifier: str, revision: str = "main") -> Self:
        from ctok.formats import hub

        return cls.from_file(hub.download(identifier, revision) / "tokenizer.json")

    def to_str(self, pretty: bool = False) -> str:
        settings = {"truncation": self._truncation, "padding": self._padding}
        data = tokenizer_json.dump(msgspec.structs.replace(self._native.spec, **settings))
        return msgspec.json.format(data, indent=2 if pretty else -1).decode()

    def save(self, path: str | os.PathLike[str], pretty: bool = True) -> None:
        with atomic_write(Path(path)) as file:
            file.write(self.to_str(pretty).encode())

    # Encoding and decoding

    def encode(
        self,
        sequence: Any,
        pair: Any = None,
        is_pretokenized: bool = False,
        add_special_tokens: bool = True,
    ) -> Encoding:
        if not (is_pretokenized or isinstance(sequence, str)):
            raise TypeError(f"the text is {type(sequence).__name__}; for several use encode_batch")
        sample = sequence if pair is None else (sequence, pair)
        return self.encode_batch((sample,), is_pretokenized, add_special_tokens)[0]

    def encode_batch(
        self, input: Iterable[Any], is_pretokenized: bool = False, add_special_tokens: bool = True
    ) -> list[Encoding]:
        if isinstance(input, str):
            raise TypeError("expected several texts, not one str; use encode")
        samples = tuple(input)
        if not samples:
            return []
        truncation, padding = self._truncation, self._padding
        keywords = {
            "truncation": truncation is not None,
            "padding": padding is not None and (padding.length is None or "max_length"),
            "is_split_into_words": is_pretokenized,
            "add_special_tokens": add_special_tokens,
            "special": "text" if self.encode_special_tokens else "match",
        }
        call = Call(self._native, samples, None, keywords, usual=(truncation, padding))
        return [Encoding(call, row) for row in range(len(samples))]

    encode_batch_fast = encode_batch

    def decode(self, ids: Ids, skip_special_tokens: bool = True) -> str:
        try:
            return self._native.decode(ids, skip_special_tokens=skip_special_tokens)
        except ValueError:
            # tokenizers skips ids without a token, which models with a padded vocabulary produce.
            kept = [i for i in map(index, ids) if i < 0 or self.id_to_token(i) is not None]
            return self._native.decode(kept, skip_special_tokens=skip_special_tokens)

    def decode_batch(self, sequences: Iterable[Ids], skip_special_tokens: bool = True) -> list[str]:
        return [self.decode(ids, skip_special_tokens) for ids in sequences]

    def num_special_tokens_to_add(self, is_pair: bool) -> int:
        template = compile_template(self._native.spec.post_processor)
        return len(fixed_ids(template.pair if is_pair else template.single))

    # Truncation and padding

    def enable_truncation(
        self,
        max_length: int,
        stride: int = 0,
        strategy: Literal["longest_first", "only_first", "only_second"] = "longest_first",
        direction: Side = "right",
    ) -> None:
        self._truncation = Truncation(max_length, stride, strategy, direction, always=True)

    def enable_padding(
        self,
        direction: Side = "right",
        pad_id: int = 0,
        pad_type_id: int = 0,
        pad_token: str = "[PAD]",
        length: int | None = None,
        pad_to_multiple_of: int | None = None,
    ) -> None:
        self._padding = Padding(
            pad_id, pad_token, pad_type_id, length, pad_to_multiple_of, direction, always=True
        )

    def no_truncation(self) -> None:
        self._truncation = None

    def no_padding(self) -> None:
        self._padding = None

    @property
    def truncation(self) -> dict[str, Any] | None:
        return _described(self._truncation)

    @property
    def padding(self) -> dict[str, Any] | None:
        return _described(self._padding)

    # The vocabulary

    def get_vocab(self, with_added_tokens: bool = True) -> dict[str, int]:
        return dict(self._vocab(with_added_tokens).items())

    def get_vocab_size(self, with_added_tokens: bool = True) -> int:
        return len(self._vocab(with_added_tokens))

    def _vocab(self, with_added_tokens: bool) -> Mapping[str, int]:
        return self._native.vocab if with_added_tokens else self._native.spec.model.vocabulary

    def token_to_id(self, token: str) -> int | None:
        return self._native.token_to_id(token)

    def id_to_token(self, id: int) -> str | None:
        return self._native.id_to_token(id)

    def get_added_tokens_decoder(self) -> dict[int, AddedToken]:
        return {
            token.id or 0: msgspec.convert(token, AddedToken, from_attributes=True)
            for token in self._native.spec.added_tokens
        }

    def add_tokens(self, tokens: Iterable[str | AddedToken]) -> int:
        return self._add(tokens, False)

    def add_special_tokens(self, tokens: Iterable[str | AddedToken]) -> int:
        return self._add(tokens, True)

    def _add(self, tokens: Iterable[str | AddedToken], special: bool) -> int:
        """Return how many of the tokens are new or have new flags."""
        if isinstance(tokens, str):
            raise TypeError("expected several tokens, not one str; put it in a list")
        before = self._native.spec.added_tokens
        given = (AddedToken(token) if isinstance(token, str) else token for token in tokens)
        self._native = self._native.with_tokens(
            _native_token(token, special or token.special) for token in given if token.content
        )
        return len(set(self._native.spec.added_tokens) - set(before))


def _native_token(token: AddedToken, special: bool) -> spec.AddedToken:
    normalized = not special if token.normalized is None else token.normalized
    return spec.AddedToken(
        token.content, None, special, normalized, token.single_word, token.lstrip, token.rstrip
    )


def _described(settings: Truncation | Padding | None) -> dict[str, Any] | None:
    if settings is None:
        return None
    fields = msgspec.structs.asdict(settings)
    fields["direction"] = fields.pop("side")
    del fields["always"]
    return fields

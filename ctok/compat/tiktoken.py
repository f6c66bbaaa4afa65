"""tiktoken's interface, on ctok's engine."""

import re
from collections.abc import Collection, Iterable, Mapping, Set
from functools import cache, cached_property, lru_cache
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from ctok.compat.openai_models import encoding_name_for_model
from ctok.formats import openai, rank_file
from ctok.spec import Spec, Special
from ctok.spec.part import BYTE_ALPHABET
from ctok.tokenizer import Ids, Tokenizer
from ctok_core.engine.cpus import usable_cpus

__all__ = [
    "Encoding",
    "encoding_for_model",
    "encoding_name_for_model",
    "get_encoding",
    "list_encoding_names",
]

Allowed = Literal["all"] | Set[str]
Disallowed = Literal["all"] | Collection[str]
_NONE: frozenset[str] = frozenset()
_CONTINUATION_BYTES = bytes(range(0x80, 0xC0))


def list_encoding_names() -> list[str]:
    return list(openai.ENCODINGS)


def get_encoding(encoding_name: str) -> "Encoding":
    if encoding_name not in openai.ENCODINGS:
        raise ValueError(
            f"Unknown encoding {encoding_name!r}; the encodings are {', '.join(openai.ENCODINGS)}"
        )
    return _NamedEncoding.called(encoding_name)


def encoding_for_model(model_name: str) -> "Encoding":
    return get_encoding(encoding_name_for_model(model_name))


class Encoding:
    def __init__(
        self,
        name: str,
        *,
        pat_str: str,
        mergeable_ranks: Mapping[bytes, int],
        special_tokens: Mapping[str, int],
        explicit_n_vocab: int | None = None,
    ) -> None:
        self.__setstate__(
            (name, pat_str, rank_file.from_ranks(mergeable_ranks, pat_str, special_tokens))
        )
        count = len(mergeable_ranks) + len(special_tokens)
        if explicit_n_vocab and not count == self.n_vocab == explicit_n_vocab:
            raise ValueError(
                f"explicit_n_vocab is {explicit_n_vocab}, but there are {count} tokens"
                f" and the highest id is {self.max_token_value}"
            )

    def __getstate__(self) -> tuple[str, str, Spec]:
        return self.name, self._pat_str, self._tokenizer.spec

    def __setstate__(self, state: tuple[str, str, Spec]) -> None:
        self.name, self._pat_str, spec = state
        self._tokenizer = Tokenizer.from_spec(spec)
        self._special_tokens = {token.content: token.id or 0 for token in spec.added_tokens}
        self._special_ids = set(self._special_tokens.values())
        self.special_tokens_set = set(self._special_tokens)
        self.n_vocab = self._tokenizer.vocab_size
        self.max_token_value = self.n_vocab - 1

    def __repr__(self) -> str:
        return f"<Encoding {self.name!r}>"

    # Encoding

    def encode_ordinary(self, text: str) -> list[int]:
        return self._tokenizer.encode(text)

    def encode(
        self, text: str, *, allowed_special: Allowed = _NONE, disallowed_special: Disallowed = "all"
    ) -> list[int]:
        special = _native_mode(allowed_special, disallowed_special)
        if special:
            try:
                return self._tokenizer.encode(text, special=special)
            except ValueError:
                pass  # It is raised again below, with the remedy in tiktoken's terms.
        known = frozenset(self._special_tokens)
        allowed = known if allowed_special == "all" else known.intersection(allowed_special)
        refused = known - allowed if disallowed_special == "all" else frozenset(disallowed_special)
        if refused and (found := _any_of(refused).search(text)):
            raise ValueError(
                f"the text holds the disallowed special token {found[0]!r} at character"
                f" {found.start()}; add it to allowed_special to encode it as that token,"
                " or pass disallowed_special=() to encode it as ordinary text"
            )
        ids: list[int] = []
        for position, part in enumerate(_any_of(allowed).split(text) if allowed else [text]):
            ids += [self._special_tokens[part]] if position % 2 else self._tokenizer.encode(part)
        return ids

    def encode_to_numpy(self, text: str, **options: Any) -> NDArray[np.uint32]:
        return np.array(self.encode(text, **options), np.uint32)

    def encode_ordinary_batch(
        self, text: Iterable[str], *, num_threads: int = 8
    ) -> list[list[int]]:
        return self.encode_batch(text, num_threads=num_threads, disallowed_special=())

    def encode_batch(
        self,
        text: Iterable[str],
        *,
        num_threads: int = 8,
        allowed_special: Allowed = _NONE,
        disallowed_special: Disallowed = "all",
    ) -> list[list[int]]:
        texts, special = list(text), _native_mode(allowed_special, disallowed_special)
        if special:
            threads = min(num_threads, usable_cpus())
            try:
                return self._tokenizer.encode_batch(
                    texts, special=special, threads=threads
                ).tolist()
            except ValueError:
                if special != "error":
                    raise
        return [
            self.encode(one, allowed_special=allowed_special, disallowed_special=disallowed_special)
            for one in texts
        ]

    def encode_single_token(self, text_or_bytes: str | bytes) -> int:
        token = text_or_bytes.encode() if isinstance(text_or_bytes, str) else text_or_bytes
        spelled = "".join(BYTE_ALPHABET[byte] for byte in token)
        token_id = self._tokenizer.spec.model.vocabulary.get(spelled)
        if token_id is None:
            token_id = self._special_tokens.get(token.decode(errors="surrogateescape"))
        if token_id is None:
            raise KeyError(token)
        return token_id

    # Decoding

    def decode_bytes(self, tokens: Ids) -> bytes:
        try:
            return self._tokenizer.decode_bytes(tokens)
        except ValueError as error:
            raise KeyError(str(error)) from None

    def decode(self, tokens: Ids, errors: str = "replace") -> str:
        return self.decode_bytes(tokens).decode(errors=errors)

    def decode_single_token_bytes(self, token: int) -> bytes:
        return self.decode_bytes((token,))

    def decode_tokens_bytes(self, tokens: Iterable[int]) -> list[bytes]:
        return [self.decode_bytes((token,)) for token in tokens]

    def decode_with_offsets(self, tokens: Iterable[int]) -> tuple[str, list[int]]:
        """Return the text, and for each token the character that holds its first byte."""
        pieces = self.decode_tokens_bytes(tokens)
        offsets, characters_begun = [], 0
        for piece in pieces:
            offsets.append(characters_begun - (piece[0] in _CONTINUATION_BYTES))
            characters_begun += len(piece.translate(None, _CONTINUATION_BYTES))
        return b"".join(pieces).decode(), offsets

    def decode_batch(
        self, batch: Iterable[Ids], *, errors: str = "replace", num_threads: int = 8
    ) -> list[str]:
        return [self.decode(tokens, errors) for tokens in batch]

    def decode_bytes_batch(self, batch: Iterable[Ids], *, num_threads: int = 8) -> list[bytes]:
        return [self.decode_bytes(tokens) for tokens in batch]

    # The vocabulary

    @property
    def eot_token(self) -> int:
        return self._special_tokens["<|endoftext|>"]

    def is_special_token(self, token: int) -> bool:
        return token in self._special_ids

    def token_byte_values(self) -> list[bytes]:
        return sorted(self._mergeable_ranks)

    @cached_property
    def _mergeable_ranks(self) -> dict[bytes, int]:
        """Private in tiktoken too, but its manual extends an encoding this way."""
        ranks = self._tokenizer.spec.model.vocabulary.values()
        return {self.decode_single_token_bytes(rank): rank for rank in ranks}


class _NamedEncoding(Encoding):
    """One of OpenAI's. Each exists once, and pickles as its name."""

    @classmethod
    @cache
    def called(cls, name: str) -> Encoding:
        encoding = cls.__new__(cls)
        encoding.__setstate__((name, openai.ENCODINGS[name].pattern, openai.read(name)))
        return encoding

    def __reduce__(self) -> tuple[Any, ...]:
        return get_encoding, (self.name,)


def _native_mode(allowed: Allowed, disallowed: Disallowed) -> Special | None:
    """Return ctok's name for the choice, unless it treats special tokens unalike."""
    if allowed == "all":
        return "match" if disallowed == "all" or not disallowed else None
    if allowed:
        return None
    return "error" if disallowed == "all" else None if disallowed else "text"


@lru_cache(maxsize=32)
def _any_of(tokens: frozenset[str]) -> re.Pattern[str]:
    return re.compile(f"({'|'.join(map(re.escape, sorted(tokens, key=len, reverse=True)))})")

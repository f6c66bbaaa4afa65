"""The methods that take over from transformers' own.

They sit beneath the model's class, so that its overrides run first and their super() reaches ctok.
"""

import re
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import Any
from weakref import WeakKeyDictionary

from transformers import TokenizersBackend
from transformers.utils.generic import PaddingStrategy

from ctok.accelerated.calls import encode
from ctok.accelerated.mirror import Engine, Mirror, Unsupported, frame_for
from ctok.accelerated.padding import columns_of, pad_columns

# Outside the tokenizers' own state, which is pickled, and which datasets hashes.
_mirrors: "WeakKeyDictionary[Accelerated, Mirror]" = WeakKeyDictionary()
_HOOKS = (
    "_convert_encoding",
    "set_truncation_and_padding",
    "_pad",
    "_decode",
    "decode",
    "_encode_plus",
    "clean_up_tokenization",
)
_UNCLEAN = re.compile(" (?:[.?!,']|n't)").search  # whatever stock's clean-up may change


def mirror_of(tokenizer: "Accelerated") -> Mirror:
    return _mirrors.get(tokenizer) or _mirrors.setdefault(tokenizer, Mirror())


@cache
def accelerated_class(stock: Any) -> Any:
    if issubclass(stock, Accelerated):
        return stock
    namespace = {
        "__module__": stock.__module__,
        "__doc__": stock.__doc__,
        # Pickling would add this later, and datasets hashes the class along with the state.
        "__slotnames__": [],
        "_ctok_stock_class": stock,
        "_ctok_overrides": tuple(
            name for name in _HOOKS if getattr(stock, name) is not getattr(TokenizersBackend, name)
        ),
    }
    # from_pretrained builds another backend for a class with an __init__ of its own.
    if stock is not TokenizersBackend and "__init__" in vars(stock):
        namespace["__init__"] = stock.__init__
    bases = (Accelerated,) if stock is TokenizersBackend else (stock, Accelerated)
    # The name is the same, since save_pretrained records it.
    return type(stock)(stock.__name__, bases, namespace)


def _new_accelerated(stock: Any) -> Any:
    return object.__new__(accelerated_class(stock))


class Accelerated(TokenizersBackend):
    _ctok_stock_class: Any
    _ctok_overrides: tuple[str, ...]  # the hooks that the model's class defines for itself
    _ctok_strict = False

    @property
    def ctok_fallbacks(self) -> Counter[str]:
        """How many calls in this process ran at stock speed, by reason."""
        return mirror_of(self).fallbacks

    def _ctok_engine(self) -> Engine:
        return mirror_of(self).engine(self._tokenizer)

    def _ctok_fall_back(self, reason: Unsupported) -> None:
        if self._ctok_strict:
            raise reason.refusal() from None
        self.ctok_fallbacks[str(reason)] += 1

    def __reduce_ex__(self, protocol: Any) -> tuple[Any, ...]:
        return _new_accelerated, (self._ctok_stock_class,), self.__getstate__()

    # The two ways to change added tokens without changing their number.

    @property
    def backend_tokenizer(self) -> Any:
        mirror_of(self).tokens_in_doubt = True
        return self._tokenizer

    def _add_tokens(self, *arguments: Any, **options: Any) -> int:
        count = super()._add_tokens(*arguments, **options)
        mirror_of(self).tokens_in_doubt = True
        return count

    # Encoding

    def _encode_plus(self, text: Any, text_pair: Any = None, *more: Any, **options: Any) -> Any:
        try:
            if more:
                raise Unsupported("options given by position")
            for hook in ("_convert_encoding", "set_truncation_and_padding"):
                if hook in self._ctok_overrides:
                    raise Unsupported(f"the class's own {hook}")
            engine, frame = self._ctok_engine(), frame_for(self._tokenizer)
            return encode(self, engine.tokenizer, frame, text, text_pair, **options)
        except Unsupported as reason:
            # First, so that input which stock refuses too gets stock's error.
            output = super()._encode_plus(text, text_pair, *more, **options)
            self._ctok_fall_back(reason)
            return output

    def tokenize(
        self, text: str, pair: str | None = None, add_special_tokens: bool = False, **options: Any
    ) -> list[str]:
        """Text splitters call this for every piece, so the plain call does not align."""
        plain = not (pair or add_special_tokens or options or self.split_special_tokens)
        if plain and isinstance(text, str) and "_encode_plus" not in self._ctok_overrides:
            with suppress(Unsupported):  # _encode_plus reports it
                tokens = self._ctok_engine().tokenizer.tokenize(text)
                self._eventual_warn_about_too_long_sequence(tokens, None, True)
                return tokens
        return super().tokenize(text, pair, add_special_tokens, **options)

    def pad(
        self,
        encoded_inputs: Any,
        padding: Any = True,
        max_length: int | None = None,
        pad_to_multiple_of: int | None = None,
        padding_side: str | None = None,
        return_attention_mask: bool | None = None,
        return_tensors: Any = None,
        verbose: bool = True,
    ) -> Any:
        strategy, _, length, _ = self._get_padding_truncation_strategies(
            padding=padding, max_length=max_length, verbose=verbose
        )
        names = self.model_input_names
        columns = columns_of(encoded_inputs, names[0])
        if columns is not None and strategy is not PaddingStrategy.DO_NOT_PAD:
            fillers = {
                names[0]: self.pad_token_id,
                "token_type_ids": self.pad_token_type_id,
                "special_tokens_mask": 1,
            }
            if (
                "attention_mask" in names
                if return_attention_mask is None
                else return_attention_mask
            ):
                fillers["attention_mask"] = 0
            side = self.padding_side if padding_side is None else padding_side
            try:
                if "_pad" in self._ctok_overrides:
                    raise Unsupported("the class's own _pad")
                if side not in ("left", "right"):
                    raise ValueError(f"padding_side is {side!r}; it must be 'left' or 'right'")
                length = length if strategy is PaddingStrategy.MAX_LENGTH else None
                multiple = pad_to_multiple_of or 1
                return pad_columns(
                    columns, fillers, length, multiple, side == "left", return_tensors
                )
            except Unsupported as reason:
                self._ctok_fall_back(reason)
        return super().pad(
            encoded_inputs,
            padding,
            max_length,
            pad_to_multiple_of,
            padding_side,
            return_attention_mask,
            return_tensors,
            verbose,
        )

    # Decoding. Stock's public methods would first turn tensors into lists, and check every id.

    def batch_decode(
        self,
        sequences: Any,
        skip_special_tokens: bool = False,
        clean_up_tokenization_spaces: bool | None = None,
        **options: Any,
    ) -> Any:
        as_rows = _dimensions(sequences) == 2 and "decode" not in self._ctok_overrides
        decode: Callable[..., Any] = self.decode if as_rows else super().batch_decode
        options["clean_up_tokenization_spaces"] = clean_up_tokenization_spaces
        return decode(sequences, skip_special_tokens, **options)

    def decode(self, token_ids: Any, skip_special_tokens: bool = False, **options: Any) -> Any:
        dimensions = 0 if "_decode" in self._ctok_overrides else _dimensions(token_ids)
        if dimensions in (1, 2):
            rows = token_ids if dimensions == 2 else [token_ids]
            try:
                texts = self._ctok_decode(rows, skip_special_tokens, **options)
                return texts if dimensions == 2 else texts[0]
            except Unsupported:
                pass  # Stock goes on to _decode, which falls back for just the rows that need it.
        return super().decode(token_ids, skip_special_tokens, **options)

    def _decode(self, token_ids: Any, *arguments: Any, **options: Any) -> str:
        ids = token_ids["input_ids"] if isinstance(token_ids, dict) else token_ids
        try:
            return self._ctok_decode(
                [[ids] if isinstance(ids, int) else ids], *arguments, **options
            )[0]
        except Unsupported as reason:
            text = super()._decode(token_ids, *arguments, **options)
            self._ctok_fall_back(reason)
            return text

    def _ctok_decode(
        self,
        rows: Any,
        skip_special_tokens: bool = False,
        clean_up_tokenization_spaces: bool | None = None,
        **ignored_by_stock_too: Any,
    ) -> list[str]:
        engine = self._ctok_engine()
        texts = engine.decode(rows, skip_special_tokens)
        clean_up = clean_up_tokenization_spaces
        if clean_up is None:
            clean_up = self.clean_up_tokenization_spaces
        if clean_up and engine.is_bpe:
            # Earlier releases have no such switch, and always clean up.
            switch = "clean_up_tokenization_spaces_for_bpe_even_though_it_will_corrupt_output"
            clean_up = getattr(self, switch, True)
        if not clean_up:
            return texts
        if "clean_up_tokenization" in self._ctok_overrides:
            return list(map(self.clean_up_tokenization, texts))
        return [self.clean_up_tokenization(text) if _UNCLEAN(text) else text for text in texts]


def _dimensions(ids: Any) -> int:
    """Return how deep lists or arrays are nested, going by the first item; 0 if there is none."""
    if isinstance(ids, list | tuple):
        return (
            1 + (1 if isinstance(ids[0], list | tuple) else getattr(ids[0], "ndim", 0))
            if ids
            else 0
        )
    return ids.ndim if getattr(ids, "ndim", 0) and len(ids) else 0

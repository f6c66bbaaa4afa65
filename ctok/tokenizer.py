"""The tokenizer that users hold."""

import operator
import os
from collections.abc import Callable, Iterable, Mapping
from functools import cached_property, partial
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, Self, SupportsIndex, Unpack

import msgspec

from ctok import formats, sampling
from ctok.batch import ArrowArray, ArrowStream, Batch, as_texts
from ctok.calls.chunks import Chunker
from ctok.calls.encoding import Encoding, Encodings
from ctok.compile.decoder import compile_decoder
from ctok.compile.layout import frame_of, offset_rules, usual_padding
from ctok.compile.listing import compile_lister
from ctok.compile.normalizers import compile_normalizer, visible_normalizer
from ctok.compile.pipeline import compile_spec
from ctok.compile.template import compile_template, fixed_ids
from ctok.spec import AddedToken, Padding, Spec, Special, Truncation
from ctok.spec.decoders import Decoder, Fuse
from ctok.spec.models import Characters, Model
from ctok.spec.normalizers import Normalizer, SentencePiece
from ctok.spec.post_processors import PostProcessor, Slot
from ctok.spec.pre_tokenizers import PreTokenizer
from ctok_core.alternatives.listing import Lister
from ctok_core.decoding.decoder import Stream
from ctok_core.engine.rows import Texts
from ctok_core.layout.caller import Caller
from ctok_core.layout.keywords import Inputs, Keywords
from ctok_core.stages.chain import Chain

if TYPE_CHECKING:
    from ctok.explain.explanation import Explanation

Ids = Iterable[SupportsIndex]


def load(
    source: str | os.PathLike[str],
    *,
    revision: str | None = None,
    lowercase: bool | None = None,
    pattern: str | None = None,
    special_tokens: Mapping[str, int] | None = None,
) -> "Tokenizer":
    """Load a file, a folder, one of OpenAI's encodings by name, or a model on the Hub.

    `revision` is for the Hub, `lowercase` for a vocab.txt, and the other two for rank files.
    What is missing raises FileNotFoundError, and what is malformed or unsupported ValueError.
    """
    spec = formats.read(
        source,
        revision=revision,
        lowercase=lowercase,
        pattern=pattern,
        special_tokens=special_tokens,
    )
    try:
        return Tokenizer.from_spec(spec)
    except ValueError as error:
        raise ValueError(f"{os.fspath(source)}: {error}") from None


class Tokenizer(Caller):
    """Turns text into ids and back. It is immutable, so threads and processes can share it."""

    def __init__(
        self,
        model: Model,
        normalizer: Normalizer | None = None,
        pre_tokenizer: PreTokenizer | None = None,
        post_processor: PostProcessor | None = None,
        decoder: Decoder | None = None,
        added_tokens: Iterable[AddedToken | str] = (),
        truncation: Truncation | None = None,
        padding: Padding | None = None,
        special: Special = "match",
    ) -> None:
        if not isinstance(model, Model):
            raise TypeError(
                f"model is {type(model).__name__}; pass one of ctok.models, or use load"
            )
        for name, given, kind in (
            ("truncation", truncation, Truncation),
            ("padding", padding, Padding),
        ):
            if given is not None and not isinstance(given, kind):
                raise TypeError(f"{name} is {given!r:.60}; pass a ctok.{kind.__name__}, or None")
        if decoder is None and isinstance(model, Characters):
            decoder = Fuse()
        added = _as_added_tokens(added_tokens)
        spec = Spec(
            model,
            normalizer,
            pre_tokenizer,
            post_processor,
            decoder,
            added,
            truncation,
            padding,
            special,
        )
        compiled = compile_spec(spec)
        tokens, template = compiled.tokens, compile_template(post_processor)
        for token_id in fixed_ids(template.single + template.pair):
            if tokens.token(token_id) is None:
                raise ValueError(
                    f"the template's id {token_id} is not in the vocabulary; add its token"
                )
        self._start(compiled.driver, tokens.size, *template.around_single(), special)
        rules = offset_rules(spec, tokens)
        self._start_calls(frame_of(template), rules, truncation, usual_padding(spec))
        self._spec, self._compiled, self._template = spec, compiled, template
        self._decoder = compile_decoder(spec, tokens)
        self._added_ids = {token.content: token.id or 0 for token in spec.added_tokens}

    @classmethod
    def from_spec(cls, spec: Spec) -> Self:
        return cls(*msgspec.structs.astuple(spec))

    @property
    def spec(self) -> Spec:
        """The typed parts that this tokenizer is made of."""
        return self._spec

    def __reduce__(self) -> tuple[Callable[[Spec], Self], tuple[Spec]]:
        return self.from_spec, (self._spec,)

    def __copy__(self) -> Self:
        return self

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self

    def __repr__(self) -> str:
        return f"<ctok.Tokenizer: {type(self._spec.model).__name__}, {self.vocab_size:,} ids>"

    # Encoding. encode(), count() and the call itself are inherited.

    def encode_batch(
        self,
        texts: Iterable[str] | ArrowArray | ArrowStream,
        *,
        add_special_tokens: bool = True,
        special: Special | None = None,
        threads: int | None = None,
    ) -> Batch:
        """Encode many texts on several threads, into one flat array. Arrow is read in place."""
        source = as_texts(texts)
        rows = self._encode_rows(source, add_special_tokens, special, threads)
        return Batch(rows, getattr(source, "nulls", None))

    def align(
        self, text: Inputs, pair: Inputs | None = None, **keywords: Unpack[Keywords]
    ) -> Encoding:
        """Return the tokens of a text or a pair, with their offsets, words and masks.

        The keywords are those of a call, apart from the ones that choose its arrays.
        """
        layout, is_batch = self._lay_out(text, pair, keywords, True)
        if is_batch:
            raise TypeError("align takes one text; for several use align_batch")
        return Encoding(layout, 0)

    def align_batch(
        self, texts: Inputs, pairs: Inputs | None = None, **keywords: Unpack[Keywords]
    ) -> Encodings:
        """Like align(), for many texts on several threads. Offsets also come as one array."""
        return Encodings(self._lay_out(texts, pairs, keywords, True)[0])

    def chunks(
        self,
        text: str,
        max_tokens: int,
        overlap: int = 0,
        *,
        add_special_tokens: bool = True,
        special: Special | None = None,
    ) -> list[str]:
        """Return slices that cover the text, and each encode to at most `max_tokens` ids.

        They end between words where they can. Each repeats up to `overlap` tokens of the last.
        """
        if not isinstance(text, str):
            raise TypeError(f"the text is {type(text).__name__}, not str")
        count = partial(self.count, add_special_tokens=add_special_tokens, special=special)
        aligned = self.align_batch([text], add_special_tokens=False, special=special)
        spans = Chunker(text, aligned, count).spans(max_tokens, overlap)
        return [text[start:end] for start, end in spans]

    def tokenize(self, text: str, *, special: Special | None = None) -> list[str]:
        """Return the tokens of a text, without those of the template."""
        return self._lister.tokens(self, text, special)

    @cached_property
    def _lister(self) -> Lister:
        return compile_lister(self._spec, self._compiled.tokens)

    def normalize(self, text: str) -> str:
        """Return the text as the normalizer leaves it, with real spaces and no dummy prefix."""
        return self._normalizer.rewrite(text)

    @cached_property
    def _normalizer(self) -> Chain:
        steps = compile_normalizer(visible_normalizer(self._spec.normalizer))
        return Chain(step.stage for step in steps)

    def _join_pair(self, first: list[int], second: list[int], with_template: bool) -> list[int]:
        ids: list[int] = []
        for item in self._template.pair:
            if isinstance(item, Slot):
                ids += first if item.sequence == "A" else second
            elif with_template:
                ids += item.ids
        return ids

    def _special_token_error(self, token: str, texts: Iterable[object]) -> ValueError:
        places = (
            f" at character {text.index(token)} of text {row}"
            for row, text in enumerate(texts)
            if isinstance(text, str) and token in text
        )
        return ValueError(
            f"found the special token {token!r}{next(places, '')}; pass special='match' to encode"
            " it as that token, or special='text' to encode it as ordinary text"
        )

    # Other segmentations, and the reasons for this one

    def nbest(
        self, text: str, n: int, *, add_special_tokens: bool = True, special: Special | None = None
    ) -> list[sampling.Segmentation]:
        """Return a Unigram model's `n` likeliest segmentations, best first, or all if fewer."""
        return sampling.nbest(self, text, n, add_special_tokens, special)

    def sample(
        self,
        text: str,
        alpha: float = 0.1,
        seed: int | None = None,
        *,
        add_special_tokens: bool = True,
        special: Special | None = None,
    ) -> list[int]:
        """Return the ids of a random segmentation. The same seed gives the same ids.

        Unigram draws one in proportion to its probability to the power of `alpha`. BPE skips
        each merge with the probability `alpha`.
        """
        rows = sampling.sample(self, Texts([text]), alpha, seed, add_special_tokens, special, 1)
        return rows.lists()[0]

    def sample_batch(
        self,
        texts: Iterable[str] | ArrowArray | ArrowStream,
        alpha: float = 0.1,
        seed: int | None = None,
        threads: int | None = None,
        *,
        add_special_tokens: bool = True,
        special: Special | None = None,
    ) -> Batch:
        """Like sample(), for many texts. The result does not depend on `threads`."""
        source = as_texts(texts)
        rows = sampling.sample(self, source, alpha, seed, add_special_tokens, special, threads)
        return Batch(rows, getattr(source, "nulls", None))

    def explain(self, text: str, *, special: Special | None = None) -> "Explanation":
        """Return what each stage and the model did with a text, to print or show in a notebook."""
        from ctok.explain.gathering import explain

        return explain(self, text, special)

    # Decoding

    def decode(self, ids: Ids, *, skip_special_tokens: bool = False) -> str:
        """Return the text of a list, array or tensor of ids."""
        return self._decoder.decode(ids, skip_special_tokens)

    def decode_bytes(self, ids: Ids, *, skip_special_tokens: bool = False) -> bytes:
        """Like decode(), but keep bytes that are not whole UTF-8 characters."""
        return self._decoder.decode_bytes(ids, skip_special_tokens)

    def decode_batch(self, rows: Iterable[Ids], *, skip_special_tokens: bool = False) -> list[str]:
        return self._decoder.decode_batch(rows, skip_special_tokens)

    def decode_stream(self, prompt: Ids = (), *, skip_special_tokens: bool = False) -> Stream:
        """Return a decoder that takes one id at a time. The prompt gives context, but no text."""
        return self._decoder.stream(prompt, skip_special_tokens)

    # The vocabulary

    @cached_property
    def vocab(self) -> Mapping[str, int]:
        """A read-only mapping from every token, added ones too, to its id."""
        return MappingProxyType(dict(self._spec.model.vocabulary.items()) | self._added_ids)

    @property
    def vocab_size(self) -> int:
        """The highest id plus one."""
        return self._compiled.tokens.size

    def token_to_id(self, token: str) -> int | None:
        return self._added_ids.get(token, self._spec.model.vocabulary.get(token))

    def id_to_token(self, id: SupportsIndex) -> str | None:
        return self._compiled.tokens.token(operator.index(id))

    def with_tokens(self, tokens: Iterable[AddedToken | str], *, special: bool = False) -> Self:
        """Return a new tokenizer that also has these tokens. `special` applies to plain strings."""
        # A SentencePiece normalizer would put its dummy space before the token too.
        raw = isinstance(self._spec.normalizer, SentencePiece)
        added = self._spec.added_tokens + _as_added_tokens(tokens, special, self._added_ids, raw)
        return self.from_spec(msgspec.structs.replace(self._spec, added_tokens=added))

    def save(self, path: str | os.PathLike[str], *, allow_changes: bool = False) -> list[str]:
        """Write the tokenizer atomically, in the format that the file's name says.

        If that format would give some text other ids, raise a ValueError that says how. With
        `allow_changes`, write the nearest that the format can hold, and return the differences.
        """
        return formats.write(self._spec, path, allow_changes=allow_changes)


def _as_added_tokens(
    tokens: Iterable[AddedToken | str],
    special: bool = False,
    known: Iterable[str] = (),
    raw: bool = False,
) -> tuple[AddedToken, ...]:
    if isinstance(tokens, str):
        raise TypeError("expected several tokens, not one str; put it in a list")
    # As in tokenizers, ordinary tokens match normalized text and special ones raw text.
    return tuple(
        AddedToken(token, special=special, normalized=not (special or raw))
        if isinstance(token, str)
        else token
        for token in tokens
        if special or not (isinstance(token, str) and token in known)
    )

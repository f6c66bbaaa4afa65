"""Keeps a ctok tokenizer in step with a backend, which its owner may change at any time."""

from collections import Counter
from functools import lru_cache
from typing import Any

import msgspec
from msgspec.structs import replace
from tokenizers import models, normalizers

from ctok.compile.layout import frame_of
from ctok.compile.template import compile_template
from ctok.formats import tokenizer_json
from ctok.formats.tokenizer_json.parts import parse_part
from ctok.spec import Spec
from ctok.spec.models import Unigram
from ctok.tokenizer import Tokenizer
from ctok_core.layout.caller import Frame

_AFFIX_AND_UNKNOWN = ("continuing_subword_prefix", "unk_token")
_MODEL_SETTINGS = {
    models.BPE: (
        *_AFFIX_AND_UNKNOWN,
        *("end_of_word_suffix", "dropout", "fuse_unk", "byte_fallback", "ignore_merges"),
    ),
    models.WordPiece: (*_AFFIX_AND_UNKNOWN, "max_input_chars_per_word"),
    models.WordLevel: ("unk_token",),
    models.Unigram: ("alpha", "nbest_size"),
}
_CHARSMAP_PROBE = "A\tｆ\x01"  # tells sentencepiece's rules apart


class Unsupported(Exception):
    """Only the stock code gives the stock result. The message is a phrase that says why."""

    def refusal(self) -> ValueError:
        return ValueError(
            f"ctok cannot accelerate this because of {self};"
            " leave out strict=True to get the stock result at stock speed"
        )


class Engine:
    """One state of a backend, compiled. Templates are apart, as some classes swap them per call."""

    def __init__(self, backend: Any) -> None:
        if getattr(backend.model, "dropout", None):
            raise Unsupported("BPE dropout")
        if getattr(backend.model, "alpha", None):
            raise Unsupported("Unigram sampling")
        try:
            spec = _spec_of(backend)
            self.tokenizer = Tokenizer.from_spec(spec)
        except ValueError as error:
            raise Unsupported(f"a backend that it cannot load ({error})") from None
        self.is_bpe = isinstance(backend.model, models.BPE)
        self.joins_byte_tokens = "ByteFallback" in repr(spec.decoder)
        # ctok mends how tokenizers decodes some added tokens, but here results are to be stock's.
        added = [[token.id or 0] for token in spec.added_tokens]
        self.misdecoded_ids = {
            ids[0]
            for skip in (False, True)
            for ids, ours in zip(
                added, self.tokenizer.decode_batch(added, skip_special_tokens=skip), strict=True
            )
            if ours != backend.decode(ids, skip)
        }

    def decode(self, rows: Any, skip_special_tokens: bool) -> list[str]:
        try:
            texts = self.tokenizer.decode_batch(rows, skip_special_tokens=skip_special_tokens)
        except ValueError:
            raise Unsupported("an id outside the vocabulary") from None
        except TypeError:
            raise Unsupported("ids that are not integers") from None
        if self.joins_byte_tokens and any("\ufffd" in text for text in texts):
            raise Unsupported("byte tokens that are not whole characters")
        if self.misdecoded_ids and any(
            not self.misdecoded_ids.isdisjoint(ids.tolist() if hasattr(ids, "tolist") else ids)
            for ids in rows
        ):
            raise Unsupported("an added token that tokenizers decodes wrongly")
        return texts


class _ScoredModel(msgspec.Struct):
    vocab: list[tuple[msgspec.Raw, float]]


class _ScoredFile(msgspec.Struct):
    model: _ScoredModel


def _spec_of(backend: Any) -> Spec:
    text = backend.to_str()
    spec = tokenizer_json.parse(text)
    model = spec.model
    if isinstance(model, Unigram):
        # Reading a file rounds as tokenizers does. The backend's own last bits decide ties.
        scores = [score for _, score in msgspec.json.decode(text, type=_ScoredFile).model.vocab]
        model = Unigram(model.vocab, scores, model.unk_id, model.byte_fallback)
    return replace(spec, model=model, post_processor=None, truncation=None, padding=None)


class Mirror:
    """Checks the backend on every call, by what takes microseconds to read."""

    def __init__(self) -> None:
        self.fallbacks: Counter[str] = Counter()
        self.tokens_in_doubt = False  # Their flags are slow to read, so only then are they read.
        # One tuple, so that threads see the signature and its engine, or reason for none, together.
        self._compiled: tuple[object, object, Engine | str] = (None, None, "")

    def engine(self, backend: Any) -> Engine:
        known_signature, known_tokens, engine = self._compiled
        signature = _signature(backend)
        if signature != known_signature or self.tokens_in_doubt:
            tokens = {
                i: token.__getstate__() for i, token in backend.get_added_tokens_decoder().items()
            }
            if (signature, tokens) != (known_signature, known_tokens):
                try:
                    engine = Engine(backend)
                except Unsupported as reason:
                    engine = str(reason)
                self._compiled = signature, tokens, engine
            self.tokens_in_doubt = False
        if isinstance(engine, str):
            raise Unsupported(engine)
        return engine


def frame_for(backend: Any) -> Frame:
    return _frame(_state(backend.post_processor))


@lru_cache(maxsize=512)
def _frame(state: bytes | None) -> Frame:
    try:
        processor = parse_part("post_processor", msgspec.json.decode(state)) if state else None
        return frame_of(compile_template(processor), mends_trims=False)
    except ValueError as error:
        raise Unsupported(f"a template that it cannot load ({error})") from None


def _signature(backend: Any) -> tuple[object, ...]:
    model = backend.model
    return (
        backend,
        backend.get_vocab_size(),
        [getattr(model, name, None) for name in _MODEL_SETTINGS[type(model)]],
        _normalizer_state(backend.normalizer),
        _state(backend.pre_tokenizer),
        _state(backend.decoder),
    )


def _normalizer_state(part: Any) -> object:
    if type(part) is normalizers.Precompiled:  # Its state takes longer to read than a batch.
        return part.normalize_str(_CHARSMAP_PROBE)
    if type(part) is normalizers.Sequence:
        return [_normalizer_state(part[i]) for i in range(len(part))]
    return _state(part)


def _state(part: Any) -> Any:
    try:
        return None if part is None else part.__getstate__()
    except Exception:  # tokenizers raises nothing more specific
        raise Unsupported("a part of the backend that is written in Python") from None

"""sentencepiece's SentencePieceProcessor, on ctok's engine."""

import math
import os
import random
from collections.abc import Callable
from functools import cached_property, lru_cache, partialmethod
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple, Self, cast

import numpy as np

from ctok.compile.normalizers import compile_normalizer
from ctok.formats import sentencepiece_model
from ctok.formats.files import naming, read_bytes
from ctok.spec import decoders, models
from ctok.spec.models import PieceKind
from ctok.spec.part import SPACE_MARK
from ctok.tokenizer import Tokenizer
from ctok_core.stages.chain import Chain

__all__ = ["SentencePieceProcessor", "set_random_generator_seed"]

_random = random.Random()
if hasattr(os, "register_at_fork"):  # Or all of a DataLoader's workers would draw alike.
    os.register_at_fork(after_in_child=_random.seed)


def set_random_generator_seed(seed: int) -> None:
    _random.seed(seed)


class _Options(NamedTuple):
    out_type: Any = int
    add_bos: bool = False
    add_eos: bool = False
    reverse: bool = False
    emit_unk_piece: bool = False
    enable_sampling: bool = False
    nbest_size: int = -1
    alpha: float = 0.1
    num_threads: int = -1


@lru_cache(maxsize=256)  # Checking them takes longer than encoding a sentence.
def _updated(options: _Options, /, **given: Any) -> _Options:
    changes = {name: value for name, value in given.items() if value is not None}
    if "return_type" in changes:
        changes["out_type"] = changes.pop("return_type")
    if unknown := changes.keys() - options._fields:
        raise TypeError(f"{min(unknown)}= is not supported; the options are {options._fields}")
    if changes.get("out_type", int) not in (int, str, bytes, "numpy"):
        raise ValueError(f"out_type is {changes['out_type']!r}; use int, str, bytes or 'numpy'")
    return options._replace(**changes)


class _Model:
    """A loaded model, and what its processor looks up in it."""

    def __init__(self, proto: bytes) -> None:
        spec = sentencepiece_model.parse(proto)
        self.proto, self.tokenizer = proto, Tokenizer.from_spec(spec)
        self.pieces = cast(models.SentencePiece, spec.model)
        self.unk_id = self.pieces.kinds.index(PieceKind.UNKNOWN)
        controls = self.pieces.pieces_of_kind(PieceKind.CONTROL)
        self.bos_id = controls.get(self.pieces.bos_piece, -1)
        self.eos_id = controls.get(self.pieces.eos_piece, -1)
        self.pad_id = controls.get(self.pieces.pad_piece, -1)

    def __reduce__(self) -> tuple[type[Self], tuple[bytes]]:
        return type(self), (self.proto,)

    @cached_property
    def spellings(self) -> list[str]:
        return cast(list[str], self.pieces.vocabulary.tokens())

    @cached_property
    def ids(self) -> dict[str, int]:
        return {piece: piece_id for piece_id, piece in enumerate(self.spellings)}

    @cached_property
    def normalizer(self) -> Chain:
        return Chain(step.stage for step in compile_normalizer(self.tokenizer.spec.normalizer))

    def checked(self, piece_id: int) -> int:
        if not 0 <= piece_id < len(self.pieces.kinds):
            raise IndexError(f"the piece id {piece_id} is out of range(0, {len(self.spellings)})")
        return piece_id

    def sample(self, text: str, nbest_size: int, alpha: float) -> list[int]:
        if nbest_size in (0, 1):
            raise ValueError("sampling needs nbest_size=-1, for all segmentations, or above 1")
        if nbest_size < 0 or self.pieces.algorithm != "unigram":
            return self.tokenizer.sample(text, alpha=alpha, seed=_random.getrandbits(63))
        best = self.tokenizer.nbest(text, nbest_size)
        weights = [math.exp(alpha * (each.log_prob - best[0].log_prob)) for each in best]
        return list(_random.choices(best, weights)[0].ids)

    def present(self, text: str, ids: list[int], options: _Options) -> Any:
        """Return one segmentation of a text in the form that the options ask for."""
        spelled = options.out_type is str or options.out_type is bytes
        items: list[Any] = ids
        if spelled:
            spellings = self.spellings
            items = [spellings[piece_id] for piece_id in ids]
            if self.unk_id in ids and not options.emit_unk_piece:
                items = self._with_unknown_text(text, items)
        if options.reverse:
            items.reverse()
        if options.add_bos:
            items.insert(0, self._marker("bos", self.bos_id, spelled))
        if options.add_eos:
            items.append(self._marker("eos", self.eos_id, spelled))
        if options.out_type is bytes:
            return [piece.encode() for piece in items]
        return np.array(items, np.int32) if options.out_type == "numpy" else items

    def _marker(self, name: str, piece_id: int, spelled: bool) -> int | str:
        if piece_id < 0:
            raise ValueError(f"the model has no {name.upper()} piece; leave out add_{name}")
        return self.spellings[piece_id] if spelled else piece_id

    def _with_unknown_text(self, text: str, pieces: list[str]) -> list[str]:
        """Spell each unknown piece as the normalized text between its known neighbours."""
        unknown = self.spellings[self.unk_id]
        runs = [list(run) for _, run in groupby(pieces, unknown.__eq__)]
        # A word model's known word may also be the beginning of an unknown one.
        boundary = SPACE_MARK if self.pieces.algorithm == "word" else ""
        normalized = self.normalizer.rewrite(text)
        searched, start = normalized + boundary, 0
        for position, run in enumerate(runs):
            if run[0] == unknown:
                following = "".join(runs[position + 1]) if position + 1 < len(runs) else ""
                if position + 2 < len(runs):
                    end = searched.find(following + boundary, start + 1)
                else:
                    end = len(normalized) - len(following)
                run[0] = normalized[start:end]
            start += sum(map(len, run))
        return [piece for run in runs for piece in run]

    def decode(self, items: Any) -> str:
        if len(items) and isinstance(items[0], str | bytes):
            return self._decode_pieces([_as_text(piece) for piece in items])
        try:
            return self.tokenizer.decode(items)
        except ValueError as error:
            raise IndexError(str(error)) from None

    def _decode_pieces(self, pieces: list[str]) -> str:
        ids = [self.ids.get(piece, self.unk_id) for piece in pieces]
        if self.unk_id not in ids:
            return self.tokenizer.decode(ids)
        # What is no piece of the model stands for itself, where the unknown piece's text would be.
        decoder = cast(decoders.SentencePiece, self.tokenizer.spec.decoder)
        if decoder.denormalizer:
            raise ValueError("a model with a denormalizer cannot decode unknown pieces; decode ids")
        stream, texts = self.tokenizer.decode_stream(), []
        for piece, piece_id in zip(pieces, ids, strict=True):
            text = stream.step(piece_id)
            known = piece in self.ids
            texts.append(text if known else text.removesuffix(decoder.unk_surface) + piece)
        return "".join(texts) + stream.flush()


def _as_text(text: str | bytes) -> str:
    return text.decode(errors="replace") if isinstance(text, bytes) else text


def _each(function: Callable[[Any], Any], given: Any) -> Any:
    return [function(item) for item in given] if _is_sequence(given) else function(given)


def _is_sequence(given: object) -> bool:
    return isinstance(given, list | tuple) or getattr(given, "ndim", 0) > 0


class SentencePieceProcessor:
    """Each method also has sentencepiece's other spelling, such as EncodeAsIds."""

    def __init__(
        self,
        model_file: str | os.PathLike[str] | None = None,
        model_proto: bytes | None = None,
        **options: Any,
    ) -> None:
        self._options = _updated(_Options(), **options)
        if model_file or model_proto:
            self.load(model_file, model_proto)

    @cached_property
    def _model(self) -> _Model:
        """Loading replaces this."""
        raise RuntimeError("no model is loaded; pass model_file=, or call load")

    @classmethod
    def from_file(cls, model_file: str | os.PathLike[str], **options: Any) -> Self:
        return cls(model_file, **options)

    @classmethod
    def from_proto(cls, model_proto: bytes, **options: Any) -> Self:
        return cls(model_proto=model_proto, **options)

    def load(
        self, model_file: str | os.PathLike[str] | None = None, model_proto: bytes | None = None
    ) -> bool:
        if model_file and not model_proto:
            return self.load_from_file(model_file)
        if model_proto and not model_file:
            return self.load_from_serialized_proto(model_proto)
        raise ValueError("give either model_file or model_proto")

    def load_from_file(self, filename: str | os.PathLike[str]) -> bool:
        with naming(Path(filename)):
            return self.load_from_serialized_proto(read_bytes(Path(filename)))

    def load_from_serialized_proto(self, serialized: Any) -> bool:
        message = hasattr(serialized, "SerializeToString")
        self._model = _Model(serialized.SerializeToString() if message else serialized)
        return True

    def serialized_model_proto(self) -> bytes:
        return self._model.proto

    # Encoding and decoding

    def encode(self, input: Any, **given: Any) -> Any:
        model, options = self._model, _updated(self._options, **given) if given else self._options
        if not isinstance(input, list):
            text = _as_text(input)
            if options.enable_sampling:
                ids = model.sample(text, options.nbest_size, options.alpha)
            else:
                ids = model.tokenizer.encode(text)
            return model.present(text, ids, options)
        texts = [_as_text(text) for text in input]
        if options.enable_sampling:
            rows = [model.sample(text, options.nbest_size, options.alpha) for text in texts]
        else:
            threads = options.num_threads if options.num_threads > 0 else None
            rows = model.tokenizer.encode_batch(texts, threads=threads).tolist()
        return [model.present(text, ids, options) for text, ids in zip(texts, rows, strict=True)]

    def _sample_encode(
        self, input: Any, nbest_size: int | None = None, alpha: float | None = None, **given: Any
    ) -> Any:
        return self.encode(input, enable_sampling=True, nbest_size=nbest_size, alpha=alpha, **given)

    def nbest_encode(self, input: Any, nbest_size: int | None = None, **given: Any) -> Any:
        model, options = self._model, _updated(self._options, nbest_size=nbest_size, **given)

        def segmentations(text: str | bytes) -> list[Any]:
            text = _as_text(text)
            best = model.tokenizer.nbest(text, max(options.nbest_size, 1))
            return [model.present(text, list(each.ids), options) for each in best]

        return _each(segmentations, input)

    def decode(
        self,
        input: Any,
        return_type: type | None = None,
        out_type: type | None = None,
        num_threads: int | None = None,
    ) -> Any:
        wanted, model = return_type or out_type or str, self._model
        if wanted is not str and wanted is not bytes:
            raise ValueError(f"out_type is {wanted!r}; use str or bytes")
        items = input if _is_sequence(input) else [] if input is None else [input]
        batch = len(items) and _is_sequence(items[0])
        text = [model.decode(row) for row in items] if batch else model.decode(items)
        return text if wanted is str else _each(str.encode, text)

    def normalize(self, input: Any) -> Any:
        return _each(lambda text: self._model.normalizer.rewrite(_as_text(text)), input)

    encode_as_ids = partialmethod(encode, out_type=int)
    encode_as_pieces = partialmethod(encode, out_type=str)
    encode_as_numpy = partialmethod(encode, out_type="numpy")
    sample_encode_as_ids = partialmethod(_sample_encode, out_type=int)
    sample_encode_as_pieces = partialmethod(_sample_encode, out_type=str)
    nbest_encode_as_ids = partialmethod(nbest_encode, out_type=int)
    nbest_encode_as_pieces = partialmethod(nbest_encode, out_type=str)
    tokenize = encode
    decode_ids = decode_pieces = detokenize = decode

    # The vocabulary

    def get_piece_size(self) -> int:
        return len(self._model.pieces.kinds)

    def piece_to_id(self, piece: Any) -> Any:
        if type(piece) is not str and _is_sequence(piece):
            return [self.piece_to_id(each) for each in piece]
        return self._model.ids.get(_as_text(piece), self._model.unk_id)

    def id_to_piece(self, id: Any) -> Any:
        if type(id) is not int and _is_sequence(id):
            return [self.id_to_piece(each) for each in id]
        return self._model.spellings[self._model.checked(id)]

    def get_score(self, id: Any) -> Any:
        return _each(lambda each: self._model.pieces.scores[self._model.checked(each)], id)

    def _is_kind(self, kind: PieceKind, id: Any) -> Any:
        return _each(lambda each: self._model.pieces.kinds[self._model.checked(each)] == kind, id)

    def unk_id(self) -> int:
        return self._model.unk_id

    def bos_id(self) -> int:
        return self._model.bos_id

    def eos_id(self) -> int:
        return self._model.eos_id

    def pad_id(self) -> int:
        return self._model.pad_id

    is_unknown = partialmethod(_is_kind, PieceKind.UNKNOWN)
    is_control = partialmethod(_is_kind, PieceKind.CONTROL)
    is_unused = partialmethod(_is_kind, PieceKind.UNUSED)
    is_byte = partialmethod(_is_kind, PieceKind.BYTE)
    __len__ = piece_size = vocab_size = get_piece_size
    __getitem__ = piece_to_id


for _name, _method in list(vars(SentencePieceProcessor).items()):
    if not _name.startswith("_"):
        _camel_case = _name.title().replace("_", "").replace("Nbest", "NBest")
        setattr(SentencePieceProcessor, _camel_case, _method)

"""SentencePiece's .model files."""

from collections import Counter
from typing import Any, Literal

from google.protobuf.message import DecodeError
from msgspec.structs import replace

from ctok.formats.json_text import convert
from ctok.formats.sentencepiece_schema import Model, ModelByColumns, Piece
from ctok.spec import AddedToken, Spec, decoders, models, normalizers
from ctok.spec.models import PieceKind
from ctok.spec.part import BYTE_PIECES
from ctok_core.vocabulary import Vocabulary

_ALGORITHMS: dict[int, Literal["unigram", "bpe", "word", "char"]] = {
    1: "unigram",
    2: "bpe",
    3: "word",
    4: "char",
}
_NORMALIZER_FIELDS = (
    "name",
    "precompiled_charsmap",
    "add_dummy_prefix",
    "remove_extra_whitespaces",
    "escape_whitespaces",
)
_MARKERS = ("bos", "eos", "pad")


def parse(data: bytes) -> Spec:
    """Read the content of a .model file. Anything wrong with it is a ValueError."""
    try:
        file = Model.FromString(data)
        tokens, scores, kinds = _columns(file.pieces, ModelByColumns.FromString(data).pieces)
    except (DecodeError, UnicodeDecodeError) as error:
        raise ValueError(f"not a SentencePiece model, or one cut short: {error}") from None
    if not (file.HasField("trainer_spec") or file.HasField("normalizer_spec")):
        raise ValueError("the SentencePiece model is cut short: its settings are missing")
    trainer = file.trainer_spec
    if trainer.model_type not in _ALGORITHMS:
        raise ValueError(f"model_type {trainer.model_type} is not one of sentencepiece 0.2")
    normalizer = replace(
        _normalizer(file.normalizer_spec),
        treat_whitespace_as_suffix=trainer.treat_whitespace_as_suffix,
    )
    denormalizer = _normalizer(file.denormalizer_spec)
    unk_surface = convert(trainer.unk_surface, str, "unk_surface")
    bos, eos, pad = (convert(getattr(trainer, f"{m}_piece"), str, f"{m}_piece") for m in _MARKERS)
    algorithm, byte_fallback = _ALGORITHMS[trainer.model_type], trainer.byte_fallback
    model = models.SentencePiece(
        tokens, scores, kinds, algorithm, byte_fallback, bos, eos, pad, _other_fields(file)
    )
    return spec_of(
        model, normalizer, unk_surface, denormalizer if denormalizer.precompiled_charsmap else None
    )


def spec_of(
    model: models.SentencePiece,
    normalizer: normalizers.SentencePiece,
    unk_surface: str = " ⁇ ",
    denormalizer: normalizers.SentencePiece | None = None,
) -> Spec:
    """Check the pieces as sentencepiece does, and add the parts that follow from their kinds."""
    _check_pieces(model)
    specials = model.pieces_of_kind(PieceKind.UNKNOWN, PieceKind.CONTROL)
    symbols = tuple(model.pieces_of_kind(PieceKind.USER_DEFINED))
    return Spec(
        model,
        replace(normalizer, user_defined_symbols=symbols),
        decoder=decoders.SentencePiece(
            normalizer.add_dummy_prefix,
            normalizer.remove_extra_whitespaces,
            unk_surface,
            denormalizer,
        ),
        added_tokens=tuple(AddedToken(*piece, special=True) for piece in specials.items()),
        special="text",
    )


def _columns(pieces: Any, columns: Any) -> tuple[Vocabulary, list[float], bytes]:
    """Read whole columns where every piece has the field: that is many times faster."""
    count = len(pieces)
    if len(columns.piece) != count:
        raise ValueError("a piece is empty")
    scores = columns.score[:]
    if len(scores) != count:
        scores = [piece.score for piece in map(Piece.FromString, pieces)]
    kinds = columns.type[:]
    if not set(kinds) <= set(PieceKind):
        raise ValueError(f"the piece type {min(set(kinds) - set(PieceKind))} is unknown")
    if len(kinds) != count:
        # Normal pieces mostly leave their type out, and the others come first.
        left, kinds = len(kinds) - kinds.count(PieceKind.NORMAL), []
        for piece in map(Piece.FromString, pieces):
            if not left:
                break
            kinds.append(piece.type)
            left -= piece.type != PieceKind.NORMAL
    try:
        vocabulary = Vocabulary(columns.piece[:])
    except TypeError:  # protobuf hands over such a string as bytes
        raise ValueError("a piece is not valid UTF-8") from None
    return vocabulary, scores, bytes(kinds).ljust(count, bytes([PieceKind.NORMAL]))


def _normalizer(message: Any) -> normalizers.SentencePiece:
    fields = {name: getattr(message, name) for name in _NORMALIZER_FIELDS}
    normalizer: normalizers.SentencePiece = convert(fields, normalizers.SentencePiece, "normalizer")
    return normalizer


def _other_fields(file: Any) -> bytes:
    """Clear what the spec holds, and return the rest."""
    file.ClearField("pieces")
    for settings, message in file.ListFields():
        for field, _ in message.ListFields():
            message.ClearField(field.name)
        if not message.ByteSize():
            file.ClearField(settings.name)
    return bytes(file.SerializeToString())


def _check_pieces(model: models.SentencePiece) -> None:
    vocabulary = model.vocabulary
    if "" in vocabulary:
        raise ValueError(f"piece {vocabulary['']} is empty")
    if len(vocabulary) != vocabulary.size:
        tokens = vocabulary.tokens()
        if None in tokens:
            raise ValueError(f"a SentencePiece model cannot skip the id {tokens.index(None)}")
        raise ValueError(f"the piece {Counter(tokens).most_common(1)[0][0]!r} is repeated")
    if (count := model.kinds.count(PieceKind.UNKNOWN)) != 1:
        raise ValueError(f"a SentencePiece model needs one unknown piece, and this has {count}")
    if model.pieces_of_kind(PieceKind.BYTE).keys() != set(BYTE_PIECES * model.byte_fallback):
        raise ValueError("byte_fallback and the 256 byte pieces <0x00> to <0xFF> go together")


def dump(spec: Spec, *, allow_changes: bool = False) -> bytes:
    """Return the content of a .model file. `allow_changes` is as in `ctok.formats.write`."""
    from ctok.formats.conversion import accepted, to_sentencepiece

    converted, changes = to_sentencepiece.convert(spec)
    accepted(changes, allow_changes)
    return serialize(converted)


def serialize(spec: Spec) -> bytes:
    """Write a spec that `spec_of` made."""
    model, normalizer, decoder = spec.model, spec.normalizer, spec.decoder
    assert isinstance(model, models.SentencePiece)
    assert isinstance(normalizer, normalizers.SentencePiece)
    assert isinstance(decoder, decoders.SentencePiece)
    file = Model.FromString(model.other_fields)
    tokens = model.vocabulary.tokens()
    for token, score, kind in zip(tokens, model.scores, model.kinds, strict=True):
        named_kind = None if kind == PieceKind.NORMAL else kind
        file.pieces.append(Piece(piece=token, score=score, type=named_kind).SerializeToString())

    trainer = file.trainer_spec
    trainer.model_type = {name: number for number, name in _ALGORITHMS.items()}[model.algorithm]
    trainer.vocab_size = len(tokens)
    trainer.byte_fallback = model.byte_fallback
    trainer.treat_whitespace_as_suffix = normalizer.treat_whitespace_as_suffix
    trainer.unk_surface = decoder.unk_surface
    ((trainer.unk_piece, trainer.unk_id),) = model.pieces_of_kind(PieceKind.UNKNOWN).items()
    controls = model.pieces_of_kind(PieceKind.CONTROL)
    for marker in _MARKERS:
        piece = getattr(model, f"{marker}_piece")
        setattr(trainer, f"{marker}_piece", piece)
        setattr(trainer, f"{marker}_id", controls.get(piece, -1))

    for name in _NORMALIZER_FIELDS:
        setattr(file.normalizer_spec, name, getattr(normalizer, name))
        if decoder.denormalizer:
            setattr(file.denormalizer_spec, name, getattr(decoder.denormalizer, name))
    return bytes(file.SerializeToString())

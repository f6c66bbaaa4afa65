"""From tokenizer.json to a spec."""

from typing import Any, Literal

import msgspec

from ctok.formats.json_text import Count, Id, decode
from ctok.formats.tokenizer_json import tables
from ctok.formats.tokenizer_json.parts import STAGES, parse_part
from ctok.spec import AddedToken, Padding, Spec, Truncation, models

STRATEGIES: dict[str, Literal["longest_first", "only_first", "only_second"]] = {
    "LongestFirst": "longest_first",
    "OnlyFirst": "only_first",
    "OnlySecond": "only_second",
}
_ABSENT = msgspec.Raw()


class Characters(msgspec.Struct, frozen=True):
    unk_token: str
    strict: bool


class Extras(msgspec.Struct, frozen=True, omit_defaults=True):
    """What the format cannot say. It stands in the model, where tokenizers ignores it."""

    characters: Characters | None = None  # the model is BPE without merges
    truncation: Truncation | None = None
    padding: Padding | None = None


class _Model(msgspec.Struct):
    vocab: msgspec.Raw
    type: str | None = None
    merges: msgspec.Raw = _ABSENT
    unk_token: str | None = None
    unk_id: Id | None = None
    continuing_subword_prefix: str | None = None
    end_of_word_suffix: str | None = None
    max_input_chars_per_word: Count | None = None
    dropout: float | None = None
    fuse_unk: bool | None = None
    byte_fallback: bool | None = None
    ignore_merges: bool | None = None
    ctok: Extras = Extras()


class _Truncation(msgspec.Struct):
    max_length: Count
    stride: Count
    strategy: Literal["LongestFirst", "OnlyFirst", "OnlySecond"]
    direction: Literal["Left", "Right"] = "Right"


class _Padding(msgspec.Struct):
    strategy: Literal["BatchLongest"] | dict[Literal["Fixed"], Count]
    direction: Literal["Left", "Right"]
    pad_id: Id
    pad_type_id: Id
    pad_token: str
    pad_to_multiple_of: Count | None = None


class _File(msgspec.Struct):
    model: _Model
    version: str = "1.0"
    added_tokens: tuple[AddedToken, ...] = ()
    normalizer: Any = None
    pre_tokenizer: Any = None
    post_processor: Any = None
    decoder: Any = None
    truncation: _Truncation | None = None
    padding: _Padding | None = None


def parse(data: bytes | str) -> Spec:
    """Read the content of a tokenizer.json. Anything wrong with it is a ValueError."""
    file: _File = decode(data.encode() if isinstance(data, str) else data, _File)
    if file.version != "1.0":
        raise ValueError(f"version {file.version!r} is not supported; save it with tokenizers 0.x")
    stages = {
        stage: parse_part(stage, value)
        for stage in STAGES
        if (value := getattr(file, stage)) is not None
    }
    model = _model(file.model)
    return Spec(
        model,
        added_tokens=numbered_tokens(file.added_tokens, model),
        truncation=_truncation(file.truncation) or file.model.ctok.truncation,
        padding=_padding(file.padding) or file.model.ctok.padding,
        **stages,
    )


def numbered_tokens(tokens: tuple[AddedToken, ...], model: models.Model) -> tuple[AddedToken, ...]:
    """Number added tokens as tokenizers does, which ignores the ids that the file gives."""
    vocabulary = model.vocabulary
    next_id = vocabulary.size if isinstance(model, models.Unigram) else len(vocabulary)
    numbered: dict[str, AddedToken] = {}
    for token in tokens:
        earlier = numbered.get(token.content)
        token_id = earlier.id if earlier else vocabulary.get(token.content)
        if token_id is None and token.content:
            token_id, next_id = next_id, next_id + 1
            if (owner := vocabulary.token(token_id)) is not None:
                raise ValueError(
                    f"tokenizers would give the added token {token.content!r} the id {token_id},"
                    f" which {owner!r} has, because the vocabulary skips some ids;"
                    " put the added token in the model's vocab, with the id that it should have"
                )
        if token.content:
            numbered[token.content] = msgspec.structs.replace(token, id=token_id)
    return tuple(numbered.values())


def _model_type(model: _Model) -> str:
    """Old files name no type, and tokenizers takes the first that fits."""
    if model.type is not None:
        return model.type
    if model.merges:
        return "BPE"
    if memoryview(model.vocab)[0] == ord("["):
        return "Unigram"
    return "WordLevel" if model.max_input_chars_per_word is None else "WordPiece"


def _required(model: _Model, *names: str) -> list[Any]:
    values = [getattr(model, name) for name in names]
    for name, value in zip(names, values, strict=True):
        if value is None or value is _ABSENT:
            raise ValueError(f"model {_model_type(model)}: the field {name!r} is missing")
    return values


def _model(model: _Model) -> models.Model:
    match _model_type(model):
        case "BPE" if characters := model.ctok.characters:
            vocabulary = tables.read_vocabulary(model.vocab)
            return models.Characters(vocabulary, characters.unk_token, characters.strict)
        case "BPE":
            return _bpe(model)
        case "WordPiece":
            names = "unk_token", "continuing_subword_prefix", "max_input_chars_per_word"
            return models.WordPiece(tables.read_vocabulary(model.vocab), *_required(model, *names))
        case "WordLevel":
            vocabulary = tables.read_vocabulary(model.vocab)
            return models.WordLevel(vocabulary, *_required(model, "unk_token"))
        case "Unigram":
            vocabulary, scores = tables.read_scored_vocabulary(model.vocab)
            if model.unk_id is not None and model.unk_id >= vocabulary.size:
                raise ValueError(f"model Unigram: unk_id {model.unk_id} is not in the vocabulary")
            return models.Unigram(vocabulary, scores, model.unk_id, bool(model.byte_fallback))
        case other:
            raise ValueError(f"model: the type {other!r} is not one of tokenizers 0.23")


def _bpe(model: _Model) -> models.BPE:
    (merges,) = _required(model, "merges")
    if not 0 <= (model.dropout or 0) <= 1:
        raise ValueError(f"model BPE: dropout is {model.dropout}, and must be from 0 to 1")
    vocabulary = tables.read_vocabulary(model.vocab)
    return models.BPE(
        vocabulary,
        tables.read_merges(merges, vocabulary, model.continuing_subword_prefix or ""),
        unk_token=model.unk_token,
        continuing_subword_prefix=model.continuing_subword_prefix,
        end_of_word_suffix=model.end_of_word_suffix,
        fuse_unk=bool(model.fuse_unk),
        byte_fallback=bool(model.byte_fallback),
        ignore_merges=bool(model.ignore_merges),
        dropout=model.dropout,
    )


def _truncation(given: _Truncation | None) -> Truncation | None:
    if given is None:
        return None
    return Truncation(
        given.max_length,
        given.stride,
        STRATEGIES[given.strategy],
        side="left" if given.direction == "Left" else "right",
        always=True,
    )


def _padding(given: _Padding | None) -> Padding | None:
    if given is None:
        return None
    return Padding(
        given.pad_id,
        given.pad_token,
        given.pad_type_id,
        length=given.strategy.get("Fixed") if isinstance(given.strategy, dict) else None,
        pad_to_multiple_of=given.pad_to_multiple_of,
        side="left" if given.direction == "Left" else "right",
        always=True,
    )

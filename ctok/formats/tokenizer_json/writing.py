"""From a spec to tokenizer.json."""

from typing import Any

import msgspec
from msgspec.structs import asdict

from ctok.formats.conversion import dialects, some, to_tokenizers
from ctok.formats.conversion.comparing import is_byte_level
from ctok.formats.tokenizer_json.parts import STAGES
from ctok.formats.tokenizer_json.reading import STRATEGIES, Characters, Extras, numbered_tokens
from ctok.formats.tokenizer_json.scores import spell_scores
from ctok.spec import Padding, Spec, Truncation, decoders, models
from ctok.spec.part import Part, Regex
from ctok.spec.post_processors import Slot, SpecialToken, TemplateProcessing


def serialize(spec: Spec) -> tuple[bytes, list[str]]:
    """Return the file's content, and how its ids may differ from the spec's."""
    portable, changes = to_tokenizers.convert(spec)
    truncation, padding = spec.truncation, spec.padding
    model = _model(portable, changes)
    extras = Extras(
        Characters(spec.model.unk_token, spec.model.strict)
        if isinstance(spec.model, models.Characters)
        else None,
        None if truncation and truncation.always else truncation,
        None if padding and padding.always else padding,
    )
    if extras != Extras():
        model["ctok"] = extras
    file = {
        "version": "1.0",
        "truncation": _truncation(truncation) if truncation and truncation.always else None,
        "padding": _padding(padding) if padding and padding.always else None,
        "added_tokens": sorted(portable.added_tokens, key=lambda token: token.id or 0),
        **{stage: _part(getattr(portable, stage)) for stage in STAGES},
        "model": model,
    }
    return msgspec.json.format(msgspec.json.encode(file)) + b"\n", changes


def _truncation(truncation: Truncation) -> dict[str, Any]:
    return {
        "direction": truncation.side.title(),
        "max_length": truncation.max_length,
        "strategy": {ours: name for name, ours in STRATEGIES.items()}[truncation.strategy],
        "stride": truncation.stride,
    }


def _padding(padding: Padding) -> dict[str, Any]:
    return {
        "strategy": "BatchLongest" if padding.length is None else {"Fixed": padding.length},
        "direction": padding.side.title(),
        "pad_to_multiple_of": padding.pad_to_multiple_of,
        "pad_id": padding.pad_id,
        "pad_type_id": padding.pad_type_id,
        "pad_token": padding.pad_token,
    }


def _part(part: Part | None) -> dict[str, Any] | None:
    if part is None:
        return None
    name = type(part).__name__
    if name == "SentencePiece":
        raise ValueError("tokenizer.json cannot hold a SentencePiece decoder inside a Sequence")
    fields = asdict(part)
    if name == "Sequence":
        fields = {key: list(map(_part, parts)) for key, parts in fields.items()}
    elif isinstance(part, TemplateProcessing):
        fields = _template(part)
    elif isinstance(part, decoders.ByteLevel):  # tokenizers requires these, and ignores them
        fields = {"add_prefix_space": True, "trim_offsets": True, "use_regex": True}
    elif isinstance(pattern := fields.get("pattern"), Regex):
        fields["pattern"] = {"Regex": dialects.translate(pattern, "tokenizers")}
    elif pattern is not None:
        fields["pattern"] = {"String": pattern}
    return {"type": name, **fields}


def _template(template: TemplateProcessing) -> dict[str, Any]:
    specials: dict[str, dict[str, Any]] = {}

    def entry(item: Slot | SpecialToken) -> dict[str, Any]:
        if isinstance(item, Slot):
            return {"Sequence": {"id": item.sequence, "type_id": item.type_id}}
        tokens = {"id": item.name, "ids": item.ids, "tokens": item.tokens}
        if specials.setdefault(item.name, tokens) != tokens:
            raise ValueError(f"the template gives the name {item.name!r} to different tokens")
        return {"SpecialToken": {"id": item.name, "type_id": item.type_id}}

    single, pair = list(map(entry, template.single)), list(map(entry, template.pair))
    return {"single": single, "pair": pair, "special_tokens": specials}


def _model(spec: Spec, changes: list[str]) -> dict[str, Any]:
    model = spec.model
    fields = {"type": type(model).__name__, **asdict(model)}
    del fields["vocab"]  # to stand after the short fields
    if isinstance(model, models.Unigram):
        tokens = model.vocabulary.tokens()
        if None in tokens or _misnumbered(spec):
            raise ValueError("a Unigram model in tokenizer.json cannot skip or repeat an id")
        scores, inexact = spell_scores(fields.pop("scores"))
        if inexact:
            names = some([tokens[token_id] or "" for token_id in inexact])
            changes.append(f"tokenizers would read the scores of {names} one bit off")
        fields["vocab"] = list(zip(tokens, map(msgspec.Raw, scores), strict=True))
        return fields
    fields["vocab"] = dict(model.vocabulary.items())
    if _misnumbered(spec):
        _fix_added_ids(spec, fields["vocab"], changes)
    if "merges" in fields:
        fields["merges"] = list(fields.pop("merges"))
    return fields


def _misnumbered(spec: Spec) -> bool:
    tokens = tuple(sorted(spec.added_tokens, key=lambda token: token.id or 0))
    try:
        return numbered_tokens(tokens, spec.model) != tokens
    except ValueError:
        return True


def _fix_added_ids(spec: Spec, vocab: dict[str, int], changes: list[str]) -> None:
    """tokenizers numbers added tokens itself, unless it finds them in the model's vocabulary."""
    owners = {token_id: token for token, token_id in vocab.items()}
    displaced, reachable = [], []
    for token in spec.added_tokens:
        text, token_id = token.content, token.id or 0
        if vocab.get(text, token_id) != token_id or owners.setdefault(token_id, text) != text:
            displaced.append(text)
        elif text not in vocab:
            vocab[text] = token_id
            respelled = is_byte_level(spec) and not text.isascii()
            escapes = token.single_word or spec.normalizer is not None or respelled
            by_merging = isinstance(spec.model, models.BPE) and not spec.model.ignore_merges
            if escapes and not (by_merging and len(text) > 1):
                reachable.append(text)
    if displaced:
        changes.append(f"{some(displaced)} would get other ids, as a token and an id go one to one")
    if reachable:
        changes.append(f"to keep their ids, {some(reachable)} would become the model's own tokens")

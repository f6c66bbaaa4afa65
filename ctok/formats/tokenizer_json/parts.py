"""Normalizers, pre-tokenizers, post-processors and decoders as tokenizer.json spells them.

A part's class and field names are those of the file, so only the exceptions are listed here.
"""

from collections.abc import Mapping
from typing import Any, Literal

import msgspec

from ctok.formats.json_text import Count, Id, convert
from ctok.spec import decoders, normalizers, post_processors, pre_tokenizers
from ctok.spec.part import Part, Pattern, Regex
from ctok.spec.post_processors import Slot, SpecialToken, TemplateProcessing

NESTING_LIMIT = 32

_BASES: dict[str, type[Part]] = {
    "normalizer": normalizers.Normalizer,
    "pre_tokenizer": pre_tokenizers.PreTokenizer,
    "post_processor": post_processors.PostProcessor,
    "decoder": decoders.Decoder,
}
STAGES = tuple(_BASES)

# tokenizers takes the first of these whose fields are all there: in old files without a type,
# and for post-processors whatever the type says.
_KNOWN_BY_FIELDS = {
    "normalizer": ("BertNormalizer", "Strip", "Sequence", "Precompiled", "Replace", "Prepend"),
    "pre_tokenizer": (),
    "post_processor": ("RobertaProcessing", "BertProcessing", "TemplateProcessing"),
    "decoder": ("BPEDecoder", "WordPiece", "CTC", "Replace", "Strip"),
}
_OPTIONAL_FIELDS = {
    ("BertNormalizer", "strip_accents"),
    ("ByteLevel", "use_regex"),
    ("FixedLength", "length"),
    ("Metaspace", "prepend_scheme"),
    ("Metaspace", "split"),
    ("Punctuation", "behavior"),
}
_ONE_CHARACTER_FIELDS = {
    ("CharDelimiterSplit", "delimiter"),
    ("Metaspace", "replacement"),
    ("Strip", "content"),
}
_NARROWER_TYPES = {int: Count, tuple[str, int]: tuple[str, Id]}


class _TemplateItem(msgspec.Struct):
    id: str
    type_id: Id


class _TemplateTokens(msgspec.Struct):
    id: str
    ids: tuple[Id, ...]
    tokens: tuple[str, ...]


class _Template(msgspec.Struct):
    single: list[dict[Literal["Sequence", "SpecialToken"], _TemplateItem]]
    pair: list[dict[Literal["Sequence", "SpecialToken"], _TemplateItem]]
    special_tokens: dict[str, _TemplateTokens]


def parse_part(stage: str, value: object, depth: int = 0) -> Any:
    """Build one of the STAGES from its decoded JSON."""
    if depth > NESTING_LIMIT:
        raise ValueError(f"{stage}: sequences are nested more than {NESTING_LIMIT} deep")
    if not isinstance(value, dict):
        raise ValueError(f"{stage}: expected an object, not {type(value).__name__}")
    kind = _class_of(stage, value)
    place = f"{stage} {kind.__name__}"
    for name in _missing_fields(kind, value):
        raise ValueError(f"{place}: the field {name!r} is missing")
    if kind is TemplateProcessing:
        return _parse_template(convert(value, _Template, place))
    if kind.__name__ == "Sequence":
        items = convert(value[kind.__struct_fields__[0]], list, place)
        return kind(*[tuple(parse_part(stage, item, depth + 1) for item in items)])
    if kind.__name__ == "Metaspace" and value.get("add_prefix_space") is False:
        value = {"prepend_scheme": "never", **value}
        if value["prepend_scheme"] != "never":
            raise ValueError(f"{place}: add_prefix_space is false, but prepend_scheme is not never")
    optional = (name for owner, name in _OPTIONAL_FIELDS if owner == kind.__name__)
    defaulted = {name for name in optional if value.get(name) is None}
    given = (name for name in kind.__struct_fields__ if name not in defaulted)
    return kind(**{name: _parse_field(kind, name, value[name], place) for name in given})


def _class_of(stage: str, value: Mapping[str, object]) -> type[Part]:
    kinds = {kind.__name__: kind for kind in _BASES[stage].__subclasses__()}
    name = value.get("type")
    if name is None or stage == "post_processor":
        for candidate in _KNOWN_BY_FIELDS[stage]:
            if not _missing_fields(kinds[candidate], value):
                return kinds[candidate]
    if name is None:
        raise ValueError(f"{stage}: the field 'type' is missing")
    if not isinstance(name, str) or name not in kinds or name == "SentencePiece":
        raise ValueError(f"{stage}: the type {name!r:.80} is not one of tokenizers 0.23")
    return kinds[name]


def _missing_fields(kind: type[Part], value: Mapping[str, object]) -> list[str]:
    absent = (name for name in kind.__struct_fields__ if name not in value)
    return [name for name in absent if (kind.__name__, name) not in _OPTIONAL_FIELDS]


def _parse_field(kind: type[Part], name: str, value: object, place: str) -> object:
    place = f"{place}, {name}"
    declared = kind.__annotations__[name]
    if declared == Pattern:
        match value:
            case {"String": str(text)}:
                return text
            case {"Regex": str(pattern)}:
                return Regex(pattern)
        raise ValueError(f'{place}: expected {{"String": ...}} or {{"Regex": ...}}')
    field = convert(value, _NARROWER_TYPES.get(declared, declared), place)
    if (kind.__name__, name) in _ONE_CHARACTER_FIELDS and len(field) != 1:
        raise ValueError(f"{place}: expected one character, not {field!r}")
    return field


def _parse_template(template: _Template) -> TemplateProcessing:
    def parse_item(kind: str, item: _TemplateItem) -> Slot | SpecialToken:
        if kind == "Sequence":
            return Slot(convert(item.id, Literal["A", "B"], "template sequence"), item.type_id)
        special = template.special_tokens.get(item.id)
        if special is None or len(special.ids) != len(special.tokens):
            raise ValueError(
                f"the template uses {item.id!r}, which needs an entry in its special_tokens"
                " with as many ids as tokens"
            )
        return SpecialToken(item.id, special.ids, special.tokens, item.type_id)

    single, pair = (
        tuple(parse_item(*entry) for item in items for entry in item.items())
        for items in (template.single, template.pair)
    )
    return TemplateProcessing(single, pair)

"""The tokenizer_config.json that transformers keeps beside a vocabulary, and its side files."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self, TypeVar

import msgspec
from msgspec.structs import asdict, replace

from ctok.formats.files import naming, read_bytes
from ctok.formats.json_text import Id, convert, decode
from ctok.spec import AddedToken, Padding, Side, Spec, Truncation, models

CONFIG = "tokenizer_config.json"
SIDE_FILES = ("special_tokens_map.json", "added_tokens.json", "config.json")
ROLES = ("bos_token", "eos_token", "unk_token", "sep_token", "pad_token", "cls_token", "mask_token")

_NO_LENGTH_LIMIT = 1 << 31  # transformers writes 1e30 for a model without one
_USUAL_PAD_TOKENS = ("[PAD]", "<pad>")

Token = str | AddedToken


class CallDefaults(msgspec.Struct, frozen=True):
    """The settings for padding and truncation. None stands for one that is not given."""

    pad_token: Token | None = None
    model_max_length: int | float | None = None
    padding_side: Side | None = None
    truncation_side: Side | None = None
    added_tokens_decoder: dict[Id, AddedToken] | None = None

    def token(self, role: str) -> str | None:
        """Return the spelling of the token with one of the ROLES."""
        token: Token | None = getattr(self, role)
        return token.content if isinstance(token, AddedToken) else token

    def with_defaults(self, **defaults: Any) -> Self:
        return replace(self, **{k: v for k, v in defaults.items() if getattr(self, k) is None})


class Config(CallDefaults, frozen=True):
    """Also the settings that make a pipeline around a bare vocabulary."""

    tokenizer_class: str | None = None
    do_lower_case: bool | None = None
    do_basic_tokenize: bool | None = None
    never_split: list[str] | None = None
    strip_accents: bool | None = None
    tokenize_chinese_chars: bool | None = None
    add_prefix_space: bool | None = None
    trim_offsets: bool | None = None
    add_bos_token: bool | None = None
    add_eos_token: bool | None = None
    bos_token: Token | None = None
    eos_token: Token | None = None
    unk_token: Token | None = None
    sep_token: Token | None = None
    cls_token: Token | None = None
    mask_token: Token | None = None
    additional_special_tokens: list[Token] | None = None
    extra_special_tokens: list[Token] | dict[str, Token] | None = None


Settings = TypeVar("Settings", bound=CallDefaults)


def _read(folder: Path, kind: type[Settings]) -> Settings:
    """Old models, which list no added tokens in the config, name special ones in a side file."""
    config: Settings = read_json(folder / CONFIG, kind) or kind()
    if config.added_tokens_decoder is not None:
        return config
    tokens: Settings = read_json(folder / "special_tokens_map.json", kind) or kind()
    return tokens.with_defaults(**asdict(config))


def read_call_defaults(folder: Path) -> CallDefaults:
    return _read(folder, CallDefaults)


def read_for_vocabulary(folder: Path) -> Config:
    """Read all the settings, with the added tokens and the tokenizer's class from side files."""
    config = _read(folder, Config)
    if config.added_tokens_decoder is None:
        added = read_json(folder / "added_tokens.json", dict[str, Id]) or {}
        specials = {token.content for token in _special_tokens(config)}
        tokens = {
            token_id: AddedToken(text, special=text in specials, normalized=text not in specials)
            for text, token_id in added.items()
        }
        config = replace(config, added_tokens_decoder=tokens)
    if config.tokenizer_class is None:
        model = read_json(folder / "config.json", dict[str, Any]) or {}
        name = model.get("tokenizer_class") or model.get("model_type")
        config = replace(config, tokenizer_class=convert(name, str | None, "config.json"))
    return config


def read_json(path: Path, kind: Any) -> Any:
    """Return None if there is no such file."""
    with naming(path):
        return decode(read_bytes(path), kind) if path.exists() else None


def family(config: Config, known: Mapping[str, tuple[str, ...]]) -> str:
    """Return the key of `known` that lists the tokenizer's class or model type, or the first."""
    if config.tokenizer_class is None:
        return next(iter(known))
    name = config.tokenizer_class.lower().removesuffix("fast").removesuffix("tokenizer")
    for key, names in known.items():
        if name.replace("_", "").replace("-", "") in names:
            return key
    raise ValueError(
        f"the settings beside it name the tokenizer {config.tokenizer_class!r}, whose rules are"
        " not in these files; load the model's tokenizer.json, which transformers can save"
    )


def _special_tokens(config: Config) -> list[AddedToken]:
    extra = config.extra_special_tokens or []
    tokens = [
        *(getattr(config, role) for role in ROLES),
        *(config.additional_special_tokens or []),
        *(extra.values() if isinstance(extra, dict) else extra),
    ]
    given = (AddedToken(token) if isinstance(token, str) else token for token in tokens if token)
    return [replace(token, special=True) for token in given]


def added_tokens(config: Config, model: models.Model) -> tuple[AddedToken, ...]:
    """Return the listed tokens, and the special ones that are not among them."""
    tokens = {}
    for token_id, token in sorted((config.added_tokens_decoder or {}).items()):
        if model.vocabulary.token(token_id) not in (None, token.content):
            raise ValueError(
                f"the settings beside it give the added token {token.content!r} the id {token_id},"
                f" which {model.vocabulary.token(token_id)!r} has; are they another model's?"
            )
        tokens[token.content] = replace(token, id=model.vocabulary.get(token.content, token_id))
    for token in _special_tokens(config):
        tokens.setdefault(token.content, token)
    return tuple(tokens.values())


def id_of(spec: Spec, text: str | None) -> int | None:
    added = (token.id for token in spec.added_tokens if token.content == text)
    return None if text is None else next(added, spec.model.vocabulary.get(text))


def with_call_defaults(spec: Spec, config: CallDefaults) -> Spec:
    """Give the spec the config's truncation and padding, where it has none of its own."""
    truncation, padding = spec.truncation, spec.padding
    length = config.model_max_length
    if truncation is None and length is not None and 0 < length < _NO_LENGTH_LIMIT:
        truncation = Truncation(int(length), side=config.truncation_side or "right")
    if padding is None:
        # Many configs leave the pad token to their class in transformers.
        usual = (t.content for t in spec.added_tokens if t.content in _USUAL_PAD_TOKENS)
        pad_token = config.token("pad_token") or next(usual, None)
        if pad_token and (pad_id := id_of(spec, pad_token)) is not None:
            padding = Padding(pad_id, pad_token, side=config.padding_side or "right")
    return replace(spec, truncation=truncation, padding=padding)


def describing(spec: Spec, usual_tokens: Mapping[str, str], **settings: Any) -> Config:
    """Return these settings with the spec's added tokens, truncation and padding."""
    if spec.truncation:
        settings.update(
            model_max_length=spec.truncation.max_length, truncation_side=spec.truncation.side
        )
    if spec.padding:
        settings["padding_side"] = spec.padding.side
        if id_of(spec, spec.padding.pad_token) == spec.padding.pad_id:
            settings["pad_token"] = spec.padding.pad_token
    listed = {token.id: token for token in spec.added_tokens if token.id is not None}
    specials = {token.content for token in spec.added_tokens if token.special}
    roles = {role: text for role, text in usual_tokens.items() if text in specials}
    return Config(added_tokens_decoder=listed, **settings).with_defaults(**roles)


def dump(config: Config, folder: Path) -> bytes:
    """Return the config's JSON, keeping any other settings of the folder's present one."""
    present = read_json(folder / CONFIG, dict[str, Any]) or {}
    settings = {name: value for name, value in present.items() if name not in asdict(config)}
    for name, value in msgspec.to_builtins(config, str_keys=True).items():
        # A null token keeps transformers from adding its class's own.
        if value is not None or name in ROLES:
            settings[name] = value
    for token in settings["added_tokens_decoder"].values():
        del token["id"]
    return msgspec.json.format(msgspec.json.encode(settings)) + b"\n"

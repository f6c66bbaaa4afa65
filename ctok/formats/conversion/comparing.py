"""Saying how two specs differ in what decides ids, their vocabularies and merges aside."""

from collections.abc import Sequence

from msgspec.structs import asdict, replace

from ctok.formats.conversion import some
from ctok.formats.openai import R50K_PATTERN
from ctok.spec import AddedToken, Spec, models, normalizers, post_processors, pre_tokenizers
from ctok.spec.part import BYTE_ALPHABET, BYTE_PIECES, Part, Regex, parts_of
from ctok.spec.post_processors import Slot

_GPT2_PATTERN = r"'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+"
_GPT2_SPLITS = [
    pre_tokenizers.Split(Regex(pattern, dialect), behavior, invert=behavior == "Removed")
    for pattern in (_GPT2_PATTERN, R50K_PATTERN, R50K_PATTERN.replace("$", r"\z"))
    for dialect in ("tokenizers", "tiktoken")
    for behavior in ("Isolated", "Removed")
    if "$" not in pattern or dialect == "tiktoken"
]
_NO_BEARING_ON_IDS = {"vocab", "merges", "scores", "kinds", "dropout", "other_fields"}


def differences(old: Spec, new: Spec) -> list[str]:
    changes = []
    for stage, before, after in (
        ("normalizer", steps(old.normalizer), steps(new.normalizer)),
        ("pre-tokenizer", steps(old.pre_tokenizer), steps(new.pre_tokenizer)),
        ("template", _templates(old), _templates(new)),
    ):
        if before != after:
            changes.append(f"the {stage} {_describe(before)} would become {_describe(after)}")
    settings = _settings(new)
    for name, value in _settings(old).items():
        if value != settings.get(name, value):
            changes.append(f"the model's {name} {value!r} would become {settings[name]!r}")
    if changed := sorted({token.content for token in _added(old) ^ _added(new)}):
        changes.append(f"the added tokens {some(changed)} would be matched or numbered differently")
    return changes


def steps(stage: Part | None) -> list[Part]:
    """Return a stage's steps in order, with one spelling for those that act alike."""
    found: list[Part] = []
    for step in parts_of(stage):
        if isinstance(step, normalizers.BertNormalizer) and step.strip_accents == step.lowercase:
            step = replace(step, strip_accents=None)
        if isinstance(step, pre_tokenizers.ByteLevel):
            step = replace(step, trim_offsets=True)
            after_gpt2_split = bool(found) and found[-1] in _GPT2_SPLITS
            if after_gpt2_split and step == pre_tokenizers.ByteLevel(use_regex=False):
                found.pop()
                step = pre_tokenizers.ByteLevel()
        found.append(step)
    return found


def _templates(spec: Spec) -> list[str]:
    """Spell each template that adds tokens, for one sequence and for two, as in "101 A 102:1"."""
    found = []
    for step in steps(spec.post_processor):
        match step:
            case post_processors.BertProcessing((_, sep), (_, cls)):
                found.append(f"{cls} A {sep} | {cls} A {sep} B:1 {sep}:1")
            case post_processors.RobertaProcessing((_, sep), (_, cls)):
                found.append(f"{cls} A {sep} | {cls} A {sep} {sep} B {sep}")
            case post_processors.TemplateProcessing(single, pair):
                found.append(f"{_spell(single)} | {_spell(pair)}")
    return [f"[{template}]" for template in found if template != "A | A B:1"]


def _spell(template: Sequence[Slot | post_processors.SpecialToken]) -> str:
    return " ".join(
        f"{name}:{item.type_id}".removesuffix(":0")
        for item in template
        for name in ([item.sequence] if isinstance(item, Slot) else item.ids)
    )


def _settings(spec: Spec) -> dict[str, object]:
    ignored = set(_NO_BEARING_ON_IDS)
    if isinstance(spec.model, models.BPE) and has_every_byte(spec):
        ignored |= {"unk_token", "fuse_unk", "byte_fallback"}
    if isinstance(spec.model, models.BPE) and falls_back_to_bytes(spec.model):
        ignored |= {"unk_token", "fuse_unk"}
    fields = asdict(spec.model).items()
    return {name: None if value == "" else value for name, value in fields if name not in ignored}


def has_every_byte(spec: Spec) -> bool:
    """Return whether the model sees bytes only, and has a token for each that UTF-8 uses."""
    used = BYTE_ALPHABET[:0xC0] + BYTE_ALPHABET[0xC2:0xF5]
    return is_byte_level(spec) and all(byte in spec.model.vocabulary for byte in used)


def falls_back_to_bytes(model: models.BPE | models.Unigram) -> bool:
    return model.byte_fallback and all(piece in model.vocabulary for piece in BYTE_PIECES)


def is_byte_level(spec: Spec) -> bool:
    return any(isinstance(step, pre_tokenizers.ByteLevel) for step in steps(spec.pre_tokenizer))


def _added(spec: Spec) -> set[AddedToken]:
    if steps(spec.normalizer):
        return set(spec.added_tokens)
    return {replace(token, normalized=False) for token in spec.added_tokens}


def _describe(parts: Sequence[Part | str]) -> str:
    return " + ".join(_describe_part(part) for part in parts) or "(none)"


def _describe_part(part: Part | str) -> str:
    if isinstance(part, str):
        return part
    fields = asdict(part).items()
    shown = (f"{name}={value!r:.60}" for name, value in fields if not isinstance(value, bytes))
    return f"{type(part).__name__}({', '.join(shown)})"

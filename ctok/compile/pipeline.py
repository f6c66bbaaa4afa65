"""Puts a whole spec together: its stages in order, its model, and where its text can be cut."""

from typing import NamedTuple

from ctok.compile.added_tokens import compile_added_tokens
from ctok.compile.bypass import compile_bypass
from ctok.compile.cuts import compile_cutter
from ctok.compile.models import Setting, compile_model
from ctok.compile.normalizers import compile_normalizer
from ctok.compile.pre_tokenizers import compile_pre_tokenizer
from ctok.compile.steps import Opaque, Prefixes, Splits, Step, Strips
from ctok.spec import AddedToken, Spec
from ctok_core.engine.driver import Driver
from ctok_core.engine.pipeline import Pipeline
from ctok_core.stages.chain import Chain
from ctok_core.stages.spelling import ByteSpelling
from ctok_core.vocabulary import Vocabulary

MOST_STEPS = 256


class Compiled(NamedTuple):
    steps: list[Step]
    driver: Driver
    tokens: Vocabulary  # the model's and the added ones, as they are decoded
    reads_bytes: bool  # the model does the work of a last ByteLevel step, which is left out


def compile_steps(spec: Spec) -> tuple[list[Step], dict[int, str]]:
    """Return the steps before the model, and the text that each added id stands for."""
    normalizing = compile_normalizer(spec.normalizer)
    normalizer = Chain(step.stage for step in normalizing)
    raw: dict[str, AddedToken] = {}
    normalized: dict[str, AddedToken] = {}
    spellings: dict[int, str] = {}
    for token in sorted(spec.added_tokens, key=lambda token: not token.special):
        text = normalizer.rewrite(token.content) if token.normalized else token.content
        if not text:
            raise ValueError(
                f"the added token {token.content!r} is empty once normalized; set normalized=False"
            )
        (normalized if token.normalized else raw).setdefault(text, token)
        spellings[token.id or 0] = text
    steps = [
        *compile_added_tokens(raw),
        *normalizing,
        *compile_added_tokens(normalized),
        *compile_pre_tokenizer(spec.pre_tokenizer),
    ]
    if len(steps) > MOST_STEPS:
        raise ValueError(f"the pipeline has {len(steps)} steps, over the limit of {MOST_STEPS}")
    return steps, spellings


def splits_text(steps: list[Step]) -> bool:
    return any(
        isinstance(effect, Splits) or (isinstance(effect, Opaque) and effect.splits)
        for step in steps
        for effect in step.effects
    )


def starts_matter(steps: list[Step]) -> bool:
    """Say whether the steps may treat the first chunk of a text otherwise than a later one."""
    return any(
        isinstance(effect, Prefixes | Strips | Opaque) for step in steps for effect in step.effects
    )


def compile_spec(spec: Spec) -> Compiled:
    steps, spellings = compile_steps(spec)
    setting = Setting(
        special_ids=[token.id or 0 for token in spec.added_tokens if token.special],
        has_words=splits_text(steps),
        spells_bytes=bool(steps) and isinstance(steps[-1].stage, ByteSpelling),
    )
    model = compile_model(spec.model, setting)
    if model.reads_bytes:
        steps.pop()
    stages = Chain(step.stage for step in steps)
    pipeline = Pipeline(
        stages, compile_bypass(steps), model.core, setting.has_words, starts_matter(steps)
    )
    cutter = compile_cutter(steps, setting.has_words, model.separates)
    tokens = spec.model.vocabulary
    if new := {i: text for i, text in spellings.items() if tokens.token(i) != text}:
        tokens = tokens.extended(new)
    # A byte-level model's tokens are raw text, and hold half the words of a typical document.
    are_chunks = model.reads_bytes and not starts_matter(steps)
    driver = Driver(pipeline, cutter, model.core.vocabulary if are_chunks else None)
    return Compiled(steps, driver, tokens, model.reads_bytes)

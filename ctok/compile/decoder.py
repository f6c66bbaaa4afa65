"""Compiles a decoder to rules for single tokens, and from those to a table where it can."""

import sys
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from ctok.compile.normalizers import compile_normalizer
from ctok.compile.replace import replace_step
from ctok.spec import Spec, decoders, models, normalizers
from ctok.spec.part import BYTE_ALPHABET, SPACE_MARK, parts_of
from ctok_core.decoding import stages
from ctok_core.decoding.decoder import Decoder, StagedDecoder
from ctok_core.decoding.rules import (
    ByteToken,
    PieceKinds,
    Rule,
    Rules,
    Separate,
    Substitute,
    Trim,
    Unspell,
)
from ctok_core.decoding.table import Opening, TableDecoder
from ctok_core.stages.chain import Chain
from ctok_core.vocabulary import Vocabulary

# tokenizers' `cleanup`, which undoes the spaces around English punctuation and contractions.
_CLEANUP = (
    *((b" " + text, text) for text in (b".", b"?", b"!", b",")),
    (b" ' ", b"'"),
    (b" n't", b"n't"),
    (b" 'm", b"'m"),
    (b" do not", b" don't"),
    *((b" " + text, text) for text in (b"'s", b"'ve", b"'re")),
)


class _Across(NamedTuple):
    """Work that no table can hold."""

    new_stage: Callable[[], stages.Stage]


_FUSE = _Across(stages.Gather)
_Step = Rule | _Across


def compile_decoder(spec: Spec, tokens: Vocabulary) -> Decoder:
    """Return the spec's decoder. `tokens` is the model's vocabulary with the added tokens."""
    special = frozenset(
        token.id for token in spec.added_tokens if token.special and token.id is not None
    )
    parts = parts_of(spec.decoder)
    if parts and isinstance(parts[0], decoders.SentencePiece):
        table = _sentencepiece_table(parts[0], spec, tokens, special)
        rest = [*_denormalizer_steps(parts[0]), *_steps(parts[1:], spec)]
        return _followed_by(table, rest, tokens)
    steps: list[_Step] = _steps(parts, spec) if spec.decoder else [Separate(None)]

    end = steps.index(_FUSE) if _FUSE in steps else len(steps)
    rules = [step for step in steps[:end] if isinstance(step, Rule)]
    if len(rules) < end or any(isinstance(rule, ByteToken) for rule in rules[:-1]):
        new_stages = _token_stages(steps)
        return _staged(
            tokens, lambda skip: stages.spell(tokens, special if skip else frozenset()), new_stages
        )
    rest, strip = steps[end + 1 :], 0
    if rest and isinstance(trim := rest[0], Trim) and (trim.content, trim.stop) == (b" ", 0):
        rest, strip = rest[1:], trim.start
    byte_tokens = bool(rules) and isinstance(rules[-1], ByteToken)
    table = TableDecoder(tokens, Rules(rules), special, byte_tokens=byte_tokens, strip=strip)
    return _followed_by(table, rest, tokens)


def _steps(parts: list[decoders.Decoder], spec: Spec) -> list[_Step]:
    return [step for part in parts for step in _steps_of(part, spec)]


def _steps_of(part: decoders.Decoder, spec: Spec) -> list[_Step]:
    match part:
        case decoders.ByteLevel():
            return [Unspell(BYTE_ALPHABET, _literal_ids(spec)), _FUSE]
        case decoders.ByteFallback():
            return [ByteToken()]
        case decoders.Fuse():
            return [_FUSE]
        case decoders.Metaspace():
            pair = _one_character(part.replacement, "Metaspace"), b" "
            return [Substitute([pair], deletes_in_first=part.prepend_scheme != "never")]
        case decoders.WordPiece():
            return [Separate(part.prefix.encode()), *[Substitute(_CLEANUP)] * part.cleanup]
        case decoders.BPEDecoder():
            return [Substitute([(part.suffix.encode(), b" ")], deletes_in_last=True)]
        case decoders.CTC():
            pairs = [(part.pad_token.encode(), b"")]
            if part.cleanup:
                pairs += [*_CLEANUP, (part.word_delimiter_token.encode(), b" ")]
            drop_empty = _Across(lambda: stages.drop_empty)
            return [_Across(stages.DropRepeats), Substitute(pairs), drop_empty]
        case decoders.Strip():
            if min(part.start, part.stop) < 0:
                raise ValueError(f"the Strip decoder cannot take a negative count: {part}")
            start, stop = (min(count, sys.maxsize) for count in (part.start, part.stop))
            return [Trim(_one_character(part.content, "Strip"), start, stop)]
        case decoders.Replace(pattern=str(pattern)) if pattern:
            return [Substitute([(pattern.encode(), part.content.encode())])]
        case decoders.Replace():
            return [_rewriting(Chain([replace_step(part.pattern, part.content, part).stage]))]
        case decoders.SentencePiece():
            raise ValueError("the SentencePiece decoder reads ids, so it must be the first decoder")
    raise TypeError(f"{part!r} is not one of the decoders in ctok.decoders")


def _one_character(text: str, decoder: str) -> bytes:
    if len(text) != 1:
        raise ValueError(f"the {decoder} decoder takes one character, not {text!r}")
    return text.encode()


def _rewriting(chain: Chain) -> _Across:
    return _Across(partial(stages.rewrite_each, chain.rewrite))


def _literal_ids(spec: Spec) -> list[int]:
    """Return the added tokens that stand for their own text, not for the bytes that it spells."""
    spelled = normalizers.ByteLevel() in parts_of(spec.normalizer)
    return [
        token.id
        for token in spec.added_tokens
        if not token.content.isascii()  # ASCII spells itself
        and token.id is not None
        and not (token.normalized and spelled)
        and (token.special or spec.model.vocabulary.token(token.id) is None)
    ]


def _sentencepiece_table(
    part: decoders.SentencePiece, spec: Spec, tokens: Vocabulary, special: frozenset[int]
) -> Decoder:
    kinds = spec.model.kinds if isinstance(spec.model, models.SentencePiece) else b""
    rules: list[Rule] = [PieceKinds(kinds, part.unk_surface.encode())]
    if part.add_dummy_prefix or part.remove_extra_whitespaces:
        rules.append(Trim(SPACE_MARK.encode(), 1, 0, outer=True))
    rules.append(Substitute([(SPACE_MARK.encode(), b" ")]))
    opening = Opening.WHILE_EMPTY if part.remove_extra_whitespaces else Opening.WHILE_SILENT
    return TableDecoder(tokens, Rules(rules), special, byte_tokens=True, opening=opening)


def _denormalizer_steps(part: decoders.SentencePiece) -> list[_Step]:
    if part.denormalizer is None:
        return []
    return [_rewriting(Chain([step.stage for step in compile_normalizer(part.denormalizer)]))]


_NewStages = list[Callable[[], stages.Stage]]


def _followed_by(table: Decoder, steps: list[_Step], tokens: Vocabulary) -> Decoder:
    """Return a decoder that takes the table's whole text, as one token, through the steps."""
    new_stages = _fragment_stages(steps)
    return _staged(tokens, partial(stages.decode_with, table), new_stages) if new_stages else table


def _staged(
    tokens: Vocabulary, new_source: Callable[[bool], stages.Source], new_stages: _NewStages
) -> Decoder:
    def start(skip_special_tokens: bool) -> Callable[[list[int], bool], str]:
        return partial(stages.run, new_source(skip_special_tokens), [new() for new in new_stages])

    return StagedDecoder(tokens, start)


def _token_stages(steps: list[_Step]) -> _NewStages:
    result: _NewStages = []
    for position, step in enumerate(steps):
        if step is _FUSE:
            return result + _fragment_stages(steps[position + 1 :])
        if isinstance(step, _Across):
            result.append(step.new_stage)
        elif isinstance(step, ByteToken):
            result.append(stages.JoinByteTokens)
        else:
            result.append(partial(stages.EachToken, step))
            if isinstance(step, Unspell):
                result.append(stages.Repair)
    return result


def _fragment_stages(steps: list[_Step]) -> _NewStages:
    """Return the stages after a Fuse, which wait for the whole text only where they must."""
    result: _NewStages = []
    for position, step in enumerate(steps):
        if isinstance(step, Trim):
            result.append(partial(stages.TrimFragments, step))
        elif isinstance(step, Substitute) and all(old for old, _ in step.pairs):
            for pair in step.pairs:
                rule = Substitute([pair], step.minds_first, step.minds_last)
                result.append(partial(stages.SubstituteInFragments, rule))
        elif step is not _FUSE and not isinstance(step, Separate):  # These leave one token alone.
            return [*result, stages.Gather, *_token_stages(steps[position:])]
    return result

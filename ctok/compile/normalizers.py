"""Compiles normalizers into stages."""

import msgspec
import numpy as np

from ctok.compile.charsmaps import precompiled_step, sentencepiece_step
from ctok.compile.replace import replace_step
from ctok.compile.rewrites import (
    byte_spelling_step,
    map_step,
    mapping_effect,
    mapping_stage,
    mapping_step,
    prefix_step,
)
from ctok.compile.steps import Step, Strips
from ctok.spec import normalizers as spec
from ctok.spec.normalizers import Normalizer
from ctok.spec.part import SPACE_MARK
from ctok.unicode import load_tables
from ctok.unicode.normalization import bert_mapping, char_table, load_mapping
from ctok.unicode.sets import whitespace
from ctok_core.stages.chain import Chain
from ctok_core.stages.normal_form import NormalForm
from ctok_core.stages.spelling import Trim

_MARKING = (spec.Prepend(SPACE_MARK), spec.Replace(" ", SPACE_MARK))


def compile_normalizer(part: Normalizer | None) -> list[Step]:
    match part:
        case None | spec.Prepend("") | spec.Precompiled(b""):
            return []
        case spec.Sequence(parts):
            return [step for inner in parts for step in compile_normalizer(inner)]
    return [_step(part)]


def visible_normalizer(part: Normalizer | None) -> Normalizer | None:
    """Return the same normalizer without what marks spaces or adds a dummy one."""
    if isinstance(part, spec.SentencePiece):
        return msgspec.structs.replace(part, add_dummy_prefix=False, escape_whitespaces=False)
    if isinstance(part, spec.Sequence):
        return spec.Sequence(tuple(filter(None, map(visible_normalizer, part.normalizers))))
    return None if part in _MARKING else part


def _step(part: Normalizer) -> Step:
    match part:
        case spec.NFC() | spec.NFD() | spec.NFKC() | spec.NFKD():
            return _normal_form_step(part)
        case spec.BertNormalizer():
            return _bert_step(part)
        case spec.Lowercase():
            return mapping_step(load_mapping("lowercase"), part)
        case spec.StripAccents():
            return mapping_step(load_mapping("strip_accents"), part)
        case spec.Nmt():
            return mapping_step(load_mapping("nmt"), part)
        case spec.Strip(left, right):
            spaces = whitespace()
            codes = np.concatenate([np.arange(*run) for run in spaces.edges.reshape(-1, 2)])
            return Step(Trim(spaces.table(), left, right), (Strips(codes.astype(np.uint32)),), part)
        case spec.Replace(str(char), content) if len(char) == 1:
            return map_step({char: content}, part)
        case spec.Replace(pattern, content):
            return replace_step(pattern, content, part)
        case spec.Prepend(text):
            return prefix_step(text, part)
        case spec.ByteLevel():
            return byte_spelling_step(part)
        case spec.Precompiled():
            return precompiled_step(part)
        case spec.SentencePiece():
            return sentencepiece_step(part)
    raise TypeError(f"{part!r} is not one of the normalizers in ctok.normalizers")


def _normal_form_stage(form: str) -> NormalForm:
    tables = load_tables(form)
    return NormalForm(
        char_table(tables["class_starts"], tables["classes"]),
        mapping_stage(load_mapping(form[:-1] + "d")),
        load_tables("compositions")["rows"].tobytes() if form.endswith("c") else b"",
    )


def _normal_form_step(part: Normalizer) -> Step:
    form = type(part).__name__.lower()
    effect = mapping_effect(load_mapping(form))
    if form.endswith("c"):
        effect = effect._replace(
            may_become=load_tables("compositions")["may_become"].reshape(-1, 2)
        )
    return Step(_normal_form_stage(form), (effect,), part)


def _bert_step(part: spec.BertNormalizer) -> Step:
    strip_accents = part.lowercase if part.strip_accents is None else part.strip_accents
    mapping = bert_mapping(
        part.clean_text, part.handle_chinese_chars, strip_accents, part.lowercase
    )
    if not strip_accents:
        return mapping_step(mapping, part)
    # One pass does, unless a piece has one of the few marks that are kept and may be reordered.
    cleaning = [mapping_stage(load_mapping("bert_clean"))] if part.clean_text else []
    return mapping_step(mapping, part, Chain([*cleaning, _normal_form_stage("nfd")]))

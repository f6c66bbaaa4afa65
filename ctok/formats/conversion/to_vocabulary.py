"""To a bare vocabulary, and the tokenizer_config.json that comes nearest to the rest."""

from typing import Any

from ctok.formats import tokenizer_config, vocab_merges, vocab_txt
from ctok.formats.conversion import to_tokenizers
from ctok.formats.conversion.comparing import differences, steps
from ctok.formats.tokenizer_config import Config
from ctok.spec import Spec, models, normalizers, post_processors, pre_tokenizers
from ctok.spec.post_processors import Slot


def wordpiece_config(spec: Spec) -> tuple[Config, list[str]]:
    if not isinstance(spec.model, models.WordPiece):
        raise ValueError("a vocab.txt holds a WordPiece model only; save a tokenizer.json")
    settings: dict[str, Any] = {"do_lower_case": False, "unk_token": spec.model.unk_token}
    for step in steps(spec.normalizer):
        match step:
            case normalizers.BertNormalizer(_, chinese, accents, lowercase):
                settings.update(
                    do_lower_case=lowercase, strip_accents=accents, tokenize_chinese_chars=chinese
                )
            case normalizers.Lowercase():
                settings["do_lower_case"] = True
    first, last, is_roberta = _marks(spec)
    config = tokenizer_config.describing(
        spec,
        vocab_txt.USUAL_TOKENS["mpnet" if is_roberta else "bert"],
        tokenizer_class="MPNetTokenizer" if is_roberta else "BertTokenizer",
        cls_token=first,
        sep_token=last,
        **settings,
    )
    return config, differences(spec, vocab_txt.spec_of(spec.model.vocabulary, config))


def bpe_config(spec: Spec) -> tuple[models.BPE, Config, list[str]]:
    spec, changes = to_tokenizers.convert(spec)
    if not isinstance(spec.model, models.BPE):
        raise ValueError("vocab.json and merges.txt hold a BPE model only; save a tokenizer.json")
    prefix_space = any(
        isinstance(step, pre_tokenizers.ByteLevel) and step.add_prefix_space
        for step in steps(spec.pre_tokenizer)
    )
    first, last, is_roberta = _marks(spec)
    if is_roberta:
        settings: dict[str, Any] = {"cls_token": first, "sep_token": last}
    else:
        settings = {"add_bos_token": bool(first), "add_eos_token": bool(last)}
    config = tokenizer_config.describing(
        spec,
        vocab_merges.USUAL_TOKENS["roberta" if is_roberta else "gpt2"],
        tokenizer_class="RobertaTokenizer" if is_roberta else "GPT2Tokenizer",
        add_prefix_space=prefix_space,
        bos_token=first,
        eos_token=last,
        **settings,
    )
    reloaded = vocab_merges.spec_of(models.BPE(spec.model.vocab), config)
    return spec.model, config, changes + differences(spec, reloaded)


def _marks(spec: Spec) -> tuple[str | None, str | None, bool]:
    """Return the tokens before and after a sequence, and whether pairs join as RoBERTa's do."""
    for step in steps(spec.post_processor):
        match step:
            case post_processors.BertProcessing((sep, _), (cls, _)):
                return cls, sep, False
            case post_processors.RobertaProcessing((sep, _), (cls, _)):
                return cls, sep, True
            case post_processors.TemplateProcessing(single, pair) if single:
                first, last = (
                    None if isinstance(item, Slot) else item.name
                    for item in (single[0], single[-1])
                )
                same_types = not any(item.type_id for item in pair)
                return first, last, bool(first and last and same_types)
    return None, None, False

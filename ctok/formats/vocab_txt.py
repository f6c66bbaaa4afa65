"""BERT's vocab.txt: a WordPiece token on each line."""

from pathlib import Path

from msgspec.structs import replace

from ctok.formats import tokenizer_config
from ctok.formats.files import fits_on_a_line, lines_of
from ctok.formats.tokenizer_config import Config, id_of
from ctok.spec import AddedToken, Spec, decoders, models, normalizers, pre_tokenizers
from ctok.spec.post_processors import BertProcessing, PostProcessor, RobertaProcessing
from ctok_core.vocabulary import Vocabulary

# transformers' classes and model types, by the pipeline that they build.
_FAMILIES = {
    "bert": (
        *("bert", "convbert", "distilbert", "dpr", "dprcontextencoder", "dprquestionencoder"),
        *("dprreader", "electra", "ernie", "layoutlm", "lxmert", "megatronbert", "mobilebert"),
        "squeezebert",
    ),
    "mpnet": ("mpnet",),
}
USUAL_TOKENS = {
    "bert": {
        "cls_token": "[CLS]",
        "sep_token": "[SEP]",
        "pad_token": "[PAD]",
        "mask_token": "[MASK]",
    },
    "mpnet": {
        "cls_token": "<s>",
        "sep_token": "</s>",
        "pad_token": "<pad>",
        "mask_token": "<mask>",
    },
}


def read(data: bytes, folder: Path, lowercase: bool | None) -> Spec:
    vocabulary = Vocabulary(lines_of(data))
    config = tokenizer_config.read_for_vocabulary(folder)
    if lowercase is not None:
        config = replace(config, do_lower_case=lowercase)
    return spec_of(vocabulary, config)


def spec_of(vocabulary: Vocabulary, config: Config) -> Spec:
    """Give the vocabulary BERT's pipeline, as the config adjusts it."""
    unk_token = config.token("unk_token") or "[UNK]"
    if unk_token not in vocabulary:
        raise ValueError(
            f"read as a vocab.txt, since it is in no other format, it has no line {unk_token};"
            " add one, or name the unk_token in a tokenizer_config.json beside it"
        )
    if config.do_basic_tokenize is False or config.never_split:
        raise ValueError("never_split and do_basic_tokenize=false in its settings are unsupported")
    family = tokenizer_config.family(config, _FAMILIES)
    usual = {role: text for role, text in USUAL_TOKENS[family].items() if text in vocabulary}
    config = config.with_defaults(unk_token=unk_token, **usual)
    if family == "mpnet" and isinstance(config.mask_token, str):
        config = replace(config, mask_token=AddedToken(config.mask_token, lstrip=True))

    model = models.WordPiece(vocabulary, unk_token)
    added_tokens = tokenizer_config.added_tokens(config, model)
    lowercase = config.do_lower_case
    if lowercase is None:
        lowercase = not _has_capitals(vocabulary, {token.content for token in added_tokens})
    normalizer = normalizers.BertNormalizer(
        handle_chinese_chars=config.tokenize_chinese_chars is not False,
        strip_accents=config.strip_accents,
        lowercase=lowercase,
    )
    spec = Spec(
        model,
        normalizer,
        pre_tokenizers.BertPreTokenizer(),
        decoder=decoders.WordPiece(),
        added_tokens=added_tokens,
    )
    spec = replace(spec, post_processor=_post_processor(spec, config, family))
    return tokenizer_config.with_call_defaults(spec, config)


def _has_capitals(vocabulary: Vocabulary, added: set[str]) -> bool:
    """Tokens in brackets, such as [CLS] and <S>, are markers and not words."""
    return any(
        token != token.lower() and token[0] + token[-1] not in ("[]", "<>") and token not in added
        for token in filter(None, vocabulary.tokens())
    )


def _post_processor(spec: Spec, config: Config, family: str) -> PostProcessor | None:
    sep, cls = config.token("sep_token"), config.token("cls_token")
    sep_id, cls_id = id_of(spec, sep), id_of(spec, cls)
    if sep is None or cls is None or sep_id is None or cls_id is None:
        return None
    if family == "mpnet":
        return RobertaProcessing((sep, sep_id), (cls, cls_id), add_prefix_space=False)
    return BertProcessing((sep, sep_id), (cls, cls_id))


def dump(vocabulary: Vocabulary) -> bytes:
    tokens = vocabulary.tokens()
    for token_id, token in enumerate(tokens):
        if token is None:
            raise ValueError(f"a vocab.txt cannot skip the id {token_id}; save a tokenizer.json")
        if not fits_on_a_line(token):
            raise ValueError(f"the token {token!r} cannot stand on a line; save a tokenizer.json")
    return "".join(f"{token}\n" for token in tokens).encode()

"""Normalizers and texts that the tests of normalization share."""

import random
from functools import cache
from itertools import product
from pathlib import Path

import sentencepiece
from huggingface_hub import hf_hub_download
from sentencepiece import sentencepiece_model_pb2 as proto

from ctok.compile.normalizers import compile_normalizer
from ctok.compile.pre_tokenizers import compile_pre_tokenizer
from ctok.spec import normalizers as spec
from ctok_core.stages.chain import Chain

MODELS = {
    "t5": ("google-t5/t5-small", "spiece.model"),
    "xlmr": ("FacebookAI/xlm-roberta-base", "sentencepiece.bpe.model"),
}
FORMS = [spec.NFC(), spec.NFD(), spec.NFKC(), spec.NFKD()]
BERTS = [spec.BertNormalizer(*flags) for flags in product([True, False], repeat=4)]
TABLES = [spec.Lowercase(), spec.StripAccents(), spec.Nmt(), spec.ByteLevel()]

# Each text is drawn from a few of these groups, so that their members often meet.
GROUPS = [
    "aeosAEI<=,x",
    "  \t\r\n\xa0\u2000\u3000▁",
    "\0\x01\x0b\x1e\x7f\x85\xad\u200b\ufeff\ufffd\ue000\U000e0001",
    "\u0301\u0302\u0308\u0316\u0323\u0327\u0334\u0344\u0345\u034f\u0338",
    "\u1b44\u302e\u08d4\u1dfb\u1df9\U0001d165\U0001d16d\U0001d15f\U0001e944",
    "éÅậǖİΟΣßиЙẛ≠ᾷ\u212b",
    "²¨´ﬁ™…㌀ﷺｶﾞﾊ\u3099かａ，",
    "\u1100\u1112\u1161\u1175\u11a7\u11a8\u11c2가각힣ㄱㅏ",
    "中\uf900\U0002f800\U0002b820\U00020000。",
    "©™ℹ\u200d\u200d\ufe0f😀🏽🇩🈁",
    "कन\u0958\u094d\u094d\u093c\u093f\u0bc6\u0bbe\u0dd9\u0dcf\u0dca\u0e33",
    "\u0f71\u0f72\u0f73\u0f76\u0f80\u05bc\ufb2c\u0627\u0653",
    "\u0600\u0d4e\U000110bd",
]
ALPHABET = "".join(dict.fromkeys("".join(GROUPS)))
# Keys that real charsmaps lack: long, overlapping, with spaces, and for emoji and consonants.
ODD_RULES = {
    "a": "", "ae": "1", "aeo": "2 ", "o": "  o  ", "e\u0301": "", "s ": "S", ", ": ",",
    "©": "(c)", "\r": "", "क": "k", "가": "ga", "\u1161": "v", "\u0302": "^", "😀": ":)",
    "😀x": "😀", "x": "🇩", "\x01": "",
}  # fmt: skip


def random_texts(count, longest=8, seed=0):
    chance = random.Random(seed)
    for _ in range(count):
        alphabet = "".join(chance.sample(GROUPS, chance.randint(1, 4)))
        yield "".join(chance.choices(alphabet, k=chance.randint(0, longest)))


@cache
def model(name):
    return proto.ModelProto.FromString(Path(hf_hub_download(*MODELS[name])).read_bytes())


def compiled_rules(**source):
    serialized = sentencepiece.SentencePieceNormalizer(**source).serialized_normalizer_spec()
    return proto.NormalizerSpec.FromString(serialized).precompiled_charsmap


@cache
def charsmap(name):
    if name in MODELS:
        return model(name).normalizer_spec.precompiled_charsmap
    if name == "odd":
        return compiled_rules(norm_map=list(ODD_RULES.items()))
    return compiled_rules(rule_name=name)


def chain(normalizer, pre_tokenizer=None):
    steps = compile_normalizer(normalizer) + compile_pre_tokenizer(pre_tokenizer)
    return Chain(step.stage for step in steps)

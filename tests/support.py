"""Real models, their reference tokenizers, and texts to try on them."""

import random
import sysconfig
from functools import cache
from pathlib import Path

import tokenizers
from huggingface_hub import hf_hub_download
from hypothesis import strategies as st

import ctok

GPT2 = "openai-community/gpt2"
ROBERTA = "FacebookAI/roberta-base"
SMOLLM = "HuggingFaceTB/SmolLM2-135M-Instruct"
MODERNBERT = "answerdotai/ModernBERT-base"
BERT = "google-bert/bert-base-uncased"
MINILM = "sentence-transformers/all-MiniLM-L6-v2"
T5 = "google-t5/t5-small"
XLMR = "FacebookAI/xlm-roberta-base"
HUB_MODELS = [
    GPT2,
    ROBERTA,
    "openai/whisper-tiny",
    SMOLLM,
    MODERNBERT,
    BERT,
    "google-bert/bert-base-cased",
    "google-bert/bert-base-multilingual-cased",
    MINILM,
    "sentence-transformers/all-mpnet-base-v2",
    T5,
    XLMR,
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
]

PROSE = [
    "It's a well-known fact, isn't it? They'll pay $1,234.50 (or 7%) on 3 March -- “or else”.",
    "Über den Wolken grüßen Straßenbahnfahrer; el niño comió piña, où est l'été? Phở bò rất ngon.",
    "Съешь же ещё этих мягких французских булок. Ξεσκεπάζω την ψυχοφθόρα ΟΔΟΣ.",
    "नमस्ते दुनिया, यह एक परीक्षण है। مرحبا بالعالم، هذا اختبار. שלום עולם. สวัสดีชาวโลก",
    "今日は天気がいいので、公園でサンドイッチを食べました。姚明进入总决赛，大家都很高兴。",
    "안녕하세요 여러분, 오늘은 날씨가 좋네요.",
    "👩‍👩‍👧 family 🙂🙂 flags 🇫🇷 and ｆｕｌｌ　ｗｉｄｔｈ ｶﾞ ﬁ x² ½",
]

# Pieces of text that sit on the edges of the real models' rules.
FRAGMENTS = [
    *"   \n\n\t\r'sStdl.,-_<>|[]/#01abA",
    *"\u00a0\u3000\u200d\u0301\u0316\x01\x04\x0b\x85\ufffdéſ▁日本のカ한😀²ΣİЖж",
    *["  ", "\r\n", "the", " the", "'re", "ing", "123", "-------", "e\u0301", "\u1112\u1161"],
    *["<s>", "</s>", "<unk>", "<mask>", "[MASK]", "[CLS]", "<|endoftext|>", "<extra_id_1>"],
]
tricky_text = st.lists(st.sampled_from(FRAGMENTS), max_size=30).map("".join)


@cache
def hub_file(model, name="tokenizer.json"):
    return hf_hub_download(model, name)


@cache
def load(model):
    return ctok.load(hub_file(model))


@cache
def reference(model):
    """Return tokenizers' own tokenizer, shared between tests: do not change its settings."""
    tokenizer = tokenizers.Tokenizer.from_file(hub_file(model))
    tokenizer.no_padding()
    tokenizer.no_truncation()
    return tokenizer


@cache
def real_texts():
    """Return documents of English, code, other languages and CJK, about 150 kB in all."""
    library = Path(sysconfig.get_path("stdlib"))
    names = ["textwrap.py", "json/decoder.py", "string.py", "pydoc_data/topics.py"]
    files = [path for name in names if (path := library / name).exists()]
    generator = random.Random(0)
    mixed = ["\n".join(generator.choices(PROSE, k=8)) for _ in range(20)]
    return [*PROSE, *mixed, *(path.read_text("utf-8")[:50_000] for path in files)]


def random_texts(count, seed=0):
    """Return short texts of tricky fragments and of code points from every plane."""
    generator = random.Random(seed)

    def piece():
        if generator.random() < 0.8:
            return generator.choice(FRAGMENTS)
        code = generator.randrange(generator.choice([0x250, 0x3000, 0x10000, 0x20000, 0x110000]))
        return "x" if 0xD800 <= code < 0xE000 else chr(code)

    return ["".join(piece() for _ in range(generator.randrange(40))) for _ in range(count)]

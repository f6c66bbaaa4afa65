"""A seeded corpus for the training tests, and ways to look at what was trained."""

import json
import random
import warnings

import ctok

SYLLABLES = ["ka", "to", "ren", "mi", "s", "e", "lo", "ph", "qu", "é", "ing", "ü", "ж", "да", "Th"]
HAN = "姚明进入总决赛东京大学生活日本語"
SEPARATORS = [" "] * 30 + [", ", ". ", "  ", "\t", "'s ", " 1984 ", " 🙂", "-", "\r", " (", ") "]

HARD_TEXTS = [
    "",
    " ",
    "I   am   legend",
    "  leading and trailing  ",
    "tabs\tand\nnewlines\r\n\n\n",
    "姚明进入总决赛 and unseen 한국어",
    "👩‍👩‍👧 e\u0301 ﬁ Ａ \u00a0\u3000\u200b\ufeff\ufffd",
    "\x00nul\x00 \x01\x7f",
    "<0x41> <0xE2><0x96> ## ##s </w>",
    "." * 50 + "-" * 23 + " " * 40,
]


def make_corpus(lines=1500, seed=0):
    rng = random.Random(seed)
    words = ["".join(rng.choices(SYLLABLES, k=rng.randint(1, 5))) for _ in range(1500)]
    words += ["".join(rng.choices(HAN, k=rng.randint(1, 9))) for _ in range(200)]
    rng.shuffle(words)
    weights = [1 / rank for rank in range(1, len(words) + 1)]
    return [
        "".join(
            w + rng.choice(SEPARATORS) for w in rng.choices(words, weights, k=rng.randint(0, 20))
        )
        + "\n"
        for _ in range(lines)
    ]


CORPUS = make_corpus()


def train_all(*arguments, **options):
    """Train where the corpus may run out before the vocabulary is full."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ctok.SmallVocabularyWarning)
        return ctok.train(*arguments, **options)


def tokens_of(tok):
    return [tok.id_to_token(token_id) for token_id in range(tok.vocab_size)]


def model_of(reference):
    """Return the tokens in id order and the merges of a tokenizers.Tokenizer."""
    model = json.loads(reference.to_str())["model"]
    merges = [tuple(merge) for merge in model.get("merges", ())]
    return sorted(model["vocab"], key=model["vocab"].get), merges

"""Random tokenizer.json files, with vocabularies that fit their pipelines, and texts for them."""

import base64
import random
from itertools import pairwise

import tokenizers
from hypothesis import strategies as st

from ctok.compile.pre_tokenizers import GPT2_PATTERN
from ctok.spec.part import BYTE_PIECES
from ctok_core.engine.window import WINDOW_LENGTH
from formats_cases import added, tokenizer_json
from normalizer_cases import charsmap

UNKNOWN = "<unk>"
FRAGMENTS = [
    *"aabbAsS12  \n\r\t.,'-_<>▁Ġ#\x01\xa0\u3000\u200d\u0301\u0316\u0323éİΣßﬁ²¨中のｶﾞ한\u1112\u1161",
    *"😀\U00020000\U0001d165\U0001d15f𝐀",
    *["  ", "ab", " a", "'s", "\r\n", "<s>", UNKNOWN],
]
PATTERNS = [
    *({"String": text} for text in (" ", "a", "ab", "  ", "▁", ".", "\n", "中", "😀")),
    *(
        {"Regex": pattern}
        for pattern in (
            GPT2_PATTERN.pattern,
            r"[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*"
            r"|\s*[\r\n]+|\s+(?!\S)|\s+",
            *(r"\s+", r"\s", " {2,}", r"\w+", r"\W", r"\d{1,2}", r"\p{L}\p{M}*", r" ?\S+", ".."),
            *(r"\s+(?!\S)", r"\s+$", "a(?=b)", "ab|b", "[ab]+s", r"\S\s", r"\p{P}+", "a*", r"\b"),
            *(r"^\s", r"(?<=a)b", r"\s+(?=\S)|\w", r"(?<=aa)b", r"\b\w{1,2}", r"\w+\b|\s"),
            *(r"(?<=\p{L})'s| ?\p{L}+|\S", r"(?<!\s)[.,]+|\s+", r"\S(?<!a)\S|\B\s"),
        )
    ),
]
BEHAVIORS = ["Removed", "Isolated", "MergedWithPrevious", "MergedWithNext", "Contiguous"]
FLAG = st.booleans()


def part(kind, **fields):
    """Return a strategy for one JSON object. A list stands for a choice among its items."""
    choices = {k: st.sampled_from(v) if isinstance(v, list) else v for k, v in fields.items()}
    return st.fixed_dictionaries({"type": st.just(kind), **choices})


def flags(*names):
    return dict.fromkeys(names, FLAG)


normalizers = st.one_of(
    *map(part, ["NFC", "NFD", "NFKC", "NFKD", "Lowercase", "StripAccents", "Nmt", "ByteLevel"]),
    part("Strip", **flags("strip_left", "strip_right")),
    part("Prepend", prepend=["▁", " ", "ab"]),
    part("Replace", pattern=PATTERNS, content=["", " ", "▁", "a", "b ", "\u0301"]),
    part("Replace", pattern=[{"String": " "}], content=["▁"]),
    part(
        "BertNormalizer",
        **flags("clean_text", "handle_chinese_chars", "strip_accents", "lowercase"),
    ),
    part("Precompiled", precompiled_charsmap=["t5", "odd"]),
)
pre_tokenizers = st.one_of(
    part("ByteLevel", **flags("add_prefix_space", "trim_offsets", "use_regex")),
    part(
        "Metaspace", replacement=["▁", "_"], prepend_scheme=["always", "first", "never"], split=FLAG
    ),
    part("Split", pattern=PATTERNS, behavior=BEHAVIORS, invert=FLAG),
    part("Split", pattern=PATTERNS, behavior=["Isolated"], invert=[False]),
    *map(part, ["Whitespace", "WhitespaceSplit", "BertPreTokenizer", "UnicodeScripts"]),
    part("CharDelimiterSplit", delimiter=[" ", "a", "▁"]),
    part("Punctuation", behavior=BEHAVIORS),
    part("Digits", individual_digits=FLAG),
    part("FixedLength", length=[1, 3]),
)
models = st.one_of(
    part("BPE", unk_token=[UNKNOWN, None], **flags("fuse_unk", "byte_fallback", "ignore_merges")),
    part("Unigram", unk_id=[0, 0, None], byte_fallback=FLAG),
    part(
        "BPE",
        unk_token=[UNKNOWN, None],
        continuing_subword_prefix=[None, "##"],
        end_of_word_suffix=[None, "</w>"],
        **flags("fuse_unk", "byte_fallback", "ignore_merges"),
    ),
    part(
        "WordPiece",
        unk_token=[UNKNOWN],
        continuing_subword_prefix=["##", ""],
        max_input_chars_per_word=[100, 4],
    ),
    part("WordLevel", unk_token=[UNKNOWN]),
)
fragments = st.sampled_from(FRAGMENTS)
added_tokens = st.builds(
    added,
    st.lists(fragments, min_size=1, max_size=3).map("".join),
    **flags("single_word", "lstrip", "rstrip", "normalized", "special"),
) | st.builds(added, st.sampled_from(["<a_b.1>", "a-'s #,中"]), **flags("normalized", "special"))
# A recipe is small enough to read when a test fails. `build` makes the file and the texts of it.
recipes = st.fixed_dictionaries(
    {
        "normalizers": st.lists(normalizers, max_size=3),
        "pre_tokenizers": st.lists(pre_tokenizers, max_size=3),
        "model": models,
        "added_tokens": st.lists(added_tokens, max_size=3, unique_by=lambda t: t["content"]),
        "fragments": st.lists(fragments, min_size=2, max_size=8),
        "seed": st.integers(0, 1 << 16),
    }
)


def build(recipe):
    """Return a tokenizer.json, and texts: many short ones, and a few that outgrow a window."""
    chance = random.Random(recipe["seed"])
    usual = [*recipe["fragments"], " ", "a", *(t["content"] for t in recipe["added_tokens"])]

    def text(length):
        pool = chance.choice([usual, usual, chance.sample(usual, 3), usual + FRAGMENTS])
        return "".join(chance.choices(pool, k=length))

    texts = [text(chance.randrange(12)) for _ in range(60)]
    texts += [text(40), text(300), text(WINDOW_LENGTH + 50)]
    texts += [usual[0] * (WINDOW_LENGTH + 1) + text(9)]
    fields = {
        "normalizer": {"type": "Sequence", "normalizers": [*map(filled, recipe["normalizers"])]},
        "pre_tokenizer": {"type": "Sequence", "pretokenizers": recipe["pre_tokenizers"]},
    }
    words = words_of(texts[:61], fields)
    model = recipe["model"] | vocabulary_for(recipe["model"], words, chance)
    return tokenizer_json(model, added_tokens=recipe["added_tokens"], **fields), texts


def filled(normalizer):
    if name := normalizer.get("precompiled_charsmap"):
        return normalizer | {"precompiled_charsmap": base64.b64encode(charsmap(name)).decode()}
    return normalizer


def words_of(texts, fields):
    empty = {"type": "WordLevel", "vocab": {}, "unk_token": UNKNOWN}
    stages = tokenizers.Tokenizer.from_str(tokenizer_json(empty, **fields))
    normalized = map(stages.normalizer.normalize_str, texts)
    split = stages.pre_tokenizer.pre_tokenize_str
    return [word for text in normalized for word, _ in split(text) if word]


def vocabulary_for(model, words, chance):
    """Merge random neighbours in the words. Some characters and bytes may get no token."""
    prefix = model.get("continuing_subword_prefix") or ""
    suffix = model.get("end_of_word_suffix") or ""
    spelled = [[word[0], *(prefix + char for char in word[1:])] for word in words]
    spelled = [[*symbols[:-1], symbols[-1] + suffix] for symbols in spelled]
    coverage = chance.choice([1, 0.8])
    alphabet = sorted({symbol for symbols in spelled for symbol in symbols})
    tokens = dict.fromkeys([UNKNOWN, *(s for s in alphabet if chance.random() < coverage)])
    merges = {}
    for symbols in chance.choices(spelled, k=chance.choice([3, 20, 80])) if spelled else ():
        pairs = [(i, a, b) for i, (a, b) in enumerate(pairwise(symbols)) if {a, b} <= tokens.keys()]
        if pairs:
            at, left, right = chance.choice(pairs)
            symbols[at : at + 2] = [left + right.removeprefix(prefix)]
            tokens[symbols[at]] = merges[left, right] = None
    tokens |= dict.fromkeys(chance.sample(words, min(len(words), chance.choice([0, 3]))))
    if model.get("byte_fallback"):
        tokens |= dict.fromkeys(BYTE_PIECES[: chance.choice([256, 256, 0xC8])])
    if model["type"] == "Unigram":
        digits = chance.choice([0, 1, 9])  # few digits make ties, and sums that nearly tie
        return {"vocab": [[token, round(-1 - 5 * chance.random(), digits)] for token in tokens]}
    vocab = {token: number for number, token in enumerate(tokens)}
    if model["type"] != "BPE":
        return {"vocab": vocab}
    order = chance.sample(list(merges), len(merges)) if chance.random() < 0.3 else list(merges)
    return {"vocab": vocab, "merges": order}

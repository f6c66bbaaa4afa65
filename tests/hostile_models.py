"""Models made to exhaust time, memory or the stack, or to point outside their tables."""

import base64
import json
import math
import tempfile
from functools import reduce
from pathlib import Path

import ctok
from ctok import AddedToken, Regex, Tokenizer, decoders, models, normalizers
from ctok import post_processors as post
from ctok import pre_tokenizers as pre

TOKENS = ["<unk>", "a", "b", "aa"]
MODEL = models.BPE(TOKENS, ["a a"], "<unk>")
FILE = json.dumps({"model": {"type": "WordLevel", "vocab": {"a": 0}, "unk_token": "a"}})
RUNS = ["<unk>", *("a" * length for length in range(1, 4097))]
GROWING = normalizers.Sequence([normalizers.Replace("a", "a" * 200)] * 5)


def from_file(text, name="tokenizer.json", **options):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, name).write_text(text)
        return ctok.load(folder, **options)


def nested(sequence, innermost):
    return reduce(lambda inner, _: sequence([inner]), range(3000), innermost)


def splitting(pattern):
    return Tokenizer(MODEL, pre_tokenizer=pre.Split(Regex(pattern)))


def with_id(token_id):
    return Tokenizer(MODEL, added_tokens=[AddedToken("x", token_id)])


HOSTILE = {
    "cut_short": lambda: from_file(FILE[:40]),
    "deep_json": lambda: from_file(FILE[:-1] + ', "x": ' + "[" * 200_000 + "]" * 200_000 + "}"),
    "deep_file_part": lambda: from_file(
        FILE[:-1] + ', "decoder": ' + '{"type": "Sequence", "decoders": [' * 900 + "]}" * 900 + "}"
    ),
    "huge_id_in_a_file": lambda: from_file(FILE.replace("0", "4000000000")),
    "huge_rank": lambda: from_file("YQ== 99999999999\n", "tokenizer.model", pattern="."),
    "long_ranked_tokens": lambda: from_file(
        "".join(
            f"{base64.b64encode(t.encode()).decode()} {i}\n" for i, t in enumerate(RUNS[:1500])
        ),
        "tokenizer.model",
        pattern=".+",
    ),
    "highest_id": lambda: Tokenizer(models.WordLevel({"<unk>": 2**21 - 3})),
    "huge_id": lambda: Tokenizer(models.WordLevel({"<unk>": 2**70})),
    "negative_id": lambda: Tokenizer(models.WordLevel({"<unk>": -1})),
    "huge_added_id": lambda: with_id(2**40),
    "large_added_id": lambda: with_id(2**30),
    "negative_added_id": lambda: with_id(-1),
    "template_id": lambda: Tokenizer(
        MODEL, post_processor=post.BertProcessing(("a", 2**70), ("b", -1))
    ),
    "unknown_id": lambda: Tokenizer(models.Unigram(TOKENS, [0] * 4, unk_id=2**70)),
    "negative_unknown_id": lambda: Tokenizer(models.Unigram(TOKENS, [0] * 4, unk_id=-1)),
    "nan_scores": lambda: Tokenizer(models.Unigram(TOKENS, [math.nan] * 4)),
    "extreme_scores": lambda: Tokenizer(
        models.SentencePiece(TOKENS, [1e30, -1e30, 1e30, 1e30], b"\2\1\1\1")
    ),
    "no_tokens": lambda: Tokenizer(models.Unigram([], [])),
    "empty_token": lambda: Tokenizer(models.BPE(["", "a"], [("", "a"), ("a", "")], "")),
    "odd_kinds": lambda: Tokenizer(models.SentencePiece(TOKENS, [0] * 4, b"\2\0\xff\6", "bpe")),
    "longest_pieces": lambda: Tokenizer(models.Unigram(RUNS, [-1] * len(RUNS), unk_id=0)),
    "long_added_token": lambda: Tokenizer(MODEL, added_tokens=["a" * 10**6]),
    "long_prefix": lambda: Tokenizer(models.BPE(TOKENS, (), "<unk>", "#" * 10**6)),
    "trie_offsets": lambda: Tokenizer(MODEL, normalizers.Precompiled(b"\0\4\0\0" + b"\xfe" * 1030)),
    "deep_normalizer": lambda: Tokenizer(MODEL, nested(normalizers.Sequence, normalizers.NFC())),
    "deep_pre_tokenizer": lambda: Tokenizer(MODEL, None, nested(pre.Sequence, pre.Digits())),
    "deep_post_processor": lambda: Tokenizer(
        MODEL, post_processor=nested(post.Sequence, post.ByteLevel())
    ),
    "deep_decoder": lambda: Tokenizer(MODEL, decoder=nested(decoders.Sequence, decoders.Fuse())),
    "many_normalizers": lambda: Tokenizer(
        MODEL, normalizers.Sequence([normalizers.Replace(Regex(r"\w\d"), "")] * 100_000)
    ),
    "many_splits": lambda: Tokenizer(
        MODEL, None, pre.Sequence([pre.Split(Regex(f"a{n}")) for n in range(100_000)])
    ),
    "many_decoders": lambda: Tokenizer(
        MODEL, decoder=decoders.Sequence([decoders.Replace(Regex("b+"), "b")] * 100_000)
    ),
    "long_replacement": lambda: Tokenizer(MODEL, normalizers.Replace("a", "b" * 10**6)),
    "growing_text": lambda: Tokenizer(MODEL, GROWING),
    "growing_added_token": lambda: Tokenizer(MODEL, GROWING, added_tokens=["ab"]),
    "growing_decoder": lambda: Tokenizer(
        MODEL, decoder=decoders.Sequence([decoders.Replace("a", "a" * 1000)] * 5)
    ),
    "huge_strip": lambda: Tokenizer(MODEL, decoder=decoders.Strip("a", 2**64, 2**64)),
    "huge_padding": lambda: Tokenizer(MODEL, padding=ctok.Padding(pad_to_multiple_of=2**32)),
    "many_states": lambda: splitting("[ab]*a[ab]{30}"),
    "nested_repeats": lambda: splitting("((a{1000}){1000}){1000}"),
    "deep_pattern": lambda: splitting("(" * 5000 + "a" + ")" * 5000),
}


def outcome_of(make):
    """Anything but a ValueError gets out."""
    try:
        tok = make()
        tok.decode(tok.encode("a" * 3000 + " b!"))
        tok(["a", "a b"], padding=True, pad_id=0)
    except ValueError:
        return "refused"
    return "harmless"

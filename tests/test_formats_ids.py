"""Ids from SentencePiece models and rank files, beside those of their own libraries."""

import pytest

import ctok
from ctok.formats import sentencepiece_model
from ctok.formats.openai import ENCODINGS
from formats_cases import (
    encoding,
    gpt2_ranks,
    hub_bytes,
    processor,
    proto_of,
    rank_file,
    texts,
    trained_model,
)
from support import T5, XLMR, random_texts

TEXTS = [
    *texts(),
    *random_texts(100),
    "a</s>b<unk><s>",
    "<0x41>",
    "<ctl> <x><x>the",
    "x" * 300,
    "▁a▁ ▁",
    "\0a",
]
LONG_TEXT = " ".join(texts(6000, seed=2))


def assert_same_as_sentencepiece(data, samples):
    tok = ctok.Tokenizer.from_spec(sentencepiece_model.parse(data))
    reference = processor(data)
    for text in samples:
        expected = reference.encode(text)
        assert tok.encode(text) == expected, text[:200]
        assert tok.decode(expected) == reference.decode(expected), text[:200]
    assert tok.encode_batch(samples).tolist() == reference.encode(samples)


@pytest.mark.parametrize(
    ("model", "name"),
    [(T5, "spiece.model"), (XLMR, "sentencepiece.bpe.model")],
)
def test_real_sentencepiece_models(model, name):
    assert_same_as_sentencepiece(hub_bytes(model, name), [*TEXTS, LONG_TEXT])


@pytest.mark.parametrize("model_type", ["unigram", "bpe", "char", "word"])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"byte_fallback": True},
        {"add_dummy_prefix": False},
        {"remove_extra_whitespaces": False, "allow_whitespace_only_pieces": True},
        {"treat_whitespace_as_suffix": True},
        {"split_by_whitespace": False},
        {"user_defined_symbols": "<x>,he,²,▁a", "control_symbols": "<ctl>,?"},
        {"user_defined_symbols": "<x>,²", "normalization_rule_name": "nmt_nfkc"},
    ],
    ids=lambda options: ",".join(options),
)
def test_trained_sentencepiece_models(model_type, options):
    assert_same_as_sentencepiece(trained_model(model_type, **options), [*TEXTS, LONG_TEXT[:20_000]])


@pytest.mark.parametrize("model_type", ["unigram", "bpe", "char", "word"])
@pytest.mark.parametrize("escape_whitespaces", [True, False])
@pytest.mark.parametrize("options", [{}, {"byte_fallback": True}])
@pytest.mark.parametrize("shortest", [1, 2])
def test_unused_pieces_and_unescaped_spaces(model_type, escape_whitespaces, options, shortest):
    proto = proto_of(trained_model(model_type, **options))
    proto.normalizer_spec.escape_whitespaces = escape_whitespaces
    for piece in proto.pieces[4::3]:
        if piece.type == piece.NORMAL and len(piece.piece) >= shortest:
            piece.type = piece.UNUSED
    assert_same_as_sentencepiece(proto.SerializeToString(), TEXTS)


@pytest.mark.parametrize(
    "pattern",
    [ENCODINGS[name].pattern for name in ("r50k_base", "cl100k_base", "o200k_base")] + [r"\w+"],
)
def test_rank_files(pattern, tmp_path):
    ranks = gpt2_ranks() | {b"Stra\xc3\x9fe": 50300}  # which no merges reach
    specials = {"<x>": 50400}
    (tmp_path / "tokenizer.model").write_bytes(rank_file(ranks))
    tok = ctok.load(tmp_path, pattern=pattern, special_tokens=specials)
    reference = encoding(ranks, pattern, specials)
    for text in [*TEXTS, LONG_TEXT]:
        assert tok.encode(text) == reference.encode_ordinary(text), text[:200]
        expected = reference.encode(text, allowed_special="all")
        assert tok.encode(text, special="match") == expected, text[:200]
        assert tok.decode(expected) == reference.decode(expected), text[:200]

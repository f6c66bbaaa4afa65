"""Tokens as strings, which for a few ids are the text that they cover."""

import pytest
import sentencepiece

import ctok
from ctok import AddedToken, models
from formats_cases import texts, trained_model
from support import BERT, GPT2, ROBERTA, T5, hub_file, load, random_texts, real_texts, reference


@pytest.mark.parametrize("model", [GPT2, ROBERTA, BERT, T5])
def test_tokens_equal_tokenizers(model):
    for text in [*random_texts(300), *real_texts(), real_texts()[-1] + " <mask>"]:
        expected = reference(model).encode(text, add_special_tokens=False).tokens
        assert load(model).tokenize(text) == expected


@pytest.mark.parametrize("kind", [T5, "unigram", "bpe", "char", "word"])
def test_tokens_equal_sentencepiece(kind, tmp_path):
    path = tmp_path / "small.model"
    if kind == T5:
        path = hub_file(T5, "spiece.model")
    else:
        path.write_bytes(trained_model(kind))
    tokenizer, processor = ctok.load(path), sentencepiece.SentencePieceProcessor(str(path))
    for text in [*texts(100), *random_texts(200), *real_texts()]:
        assert tokenizer.tokenize(text) == processor.encode(text, out_type=str)


def test_a_few_tokens_are_the_text_that_they_cover():
    assert load(T5).tokenize("a ｛☃｝") == ["▁", "a", "▁", "{☃}"]
    assert load(ROBERTA).tokenize("a  <mask>") == ["a", "  <mask>"]


def test_a_stripping_token_that_the_model_forms_keeps_its_spelling():
    tokenizer = ctok.Tokenizer(
        models.WordPiece(["[UNK]", "a", "##b"]),
        added_tokens=[AddedToken("##b", lstrip=True)],
    )
    assert tokenizer.tokenize("ab ##b") == ["a", "##b", " ##b"]

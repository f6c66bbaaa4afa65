"""Tokenizers built from typed parts, and with added tokens."""

import re

import pytest
import tokenizers
from huggingface_hub import hf_hub_download

import ctok
from ctok import decoders, models, normalizers, pre_tokenizers
from ctok.spec.part import parts_of

LETTERS = models.Characters("abc")


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: models.WordPiece("vocab.txt"), "ctok.load a file"),
        (lambda: models.WordPiece({"a", "b"}), "is a set"),
        (lambda: models.Characters({"a", "b"}), "is a set"),
        (lambda: pre_tokenizers.Split(re.compile(" ")), "ctok.Regex"),
        (lambda: ctok.Tokenizer(LETTERS, normalizer=decoders.Fuse()), "ctok.normalizers"),
        (lambda: ctok.Tokenizer(LETTERS, pre_tokenizer=normalizers.NFC()), "ctok.pre_tokenizers"),
        (lambda: ctok.Tokenizer(LETTERS, decoder=normalizers.NFC()), "ctok.decoders"),
        (lambda: ctok.Tokenizer(LETTERS, truncation=True), "ctok.Truncation"),
        (lambda: ctok.Tokenizer(LETTERS, padding=True), "ctok.Padding"),
        (lambda: ctok.Tokenizer(LETTERS).with_tokens([5]), "str or an AddedToken"),
        (lambda: ctok.Tokenizer(LETTERS).id_to_token("a"), "integer"),
        (lambda: ctok.Tokenizer(LETTERS).encode_batch(["a"])["input_ids"], "integer"),
        (lambda: ctok.Tokenizer(LETTERS).encode_batch({"text": ["a"]}), "one of its columns"),
    ],
)
def test_the_wrong_kind_of_argument_is_named(make, message):
    with pytest.raises(TypeError, match=message):
        make()


@pytest.mark.parametrize(
    "make",
    [
        lambda value: pre_tokenizers.Metaspace(prepend_scheme=value),
        lambda value: ctok.Truncation(5, side=value),
        lambda value: ctok.Truncation(5, strategy=value),
        lambda value: ctok.Padding(side=value),
        lambda value: ctok.Regex("a", value),
    ],
)
def test_a_misspelt_choice_is_refused(make):
    with pytest.raises(ValueError, match=r"must be one of .*, not 'Left'"):
        make("Left")


def test_nested_sequences_open_in_order():
    first, second = normalizers.NFD(), normalizers.Lowercase()
    nested = normalizers.Sequence([normalizers.Sequence([first]), normalizers.Sequence([]), second])
    assert parts_of(nested) == [first, second]
    assert parts_of(None) == []


def test_characters_decode_without_spaces():
    tok = ctok.Tokenizer(LETTERS)
    assert tok.encode("cab?") == [3, 1, 2, 0]
    assert tok.decode([3, 1, 2]) == "cab"


def test_a_slice_of_a_batch_is_a_list_of_rows():
    batch = ctok.Tokenizer(LETTERS).encode_batch(["a", "bc", ""])
    assert [row.tolist() for row in batch[1:]] == [[2, 3], []]


def test_with_tokens_equals_tokenizers_and_leaves_the_original():
    path = hf_hub_download("google-bert/bert-base-uncased", "tokenizer.json")
    old, reference = ctok.load(path), tokenizers.Tokenizer.from_file(path)
    new = old.with_tokens(["Foxglove", "the", "zzq"]).with_tokens(["<Act>"], special=True)
    reference.add_tokens(["Foxglove", "the", "zzq"])
    reference.add_special_tokens(["<Act>"])
    text = "FOXGLOVEs bathe<Act><act>zzq"
    assert new.encode(text) == reference.encode(text).ids
    assert new.vocab_size == old.vocab_size + 3 == reference.get_vocab_size()


def test_a_token_added_to_a_sentencepiece_model_matches_inside_a_word():
    tok = ctok.load(hf_hub_download("google-t5/t5-small", "spiece.model")).with_tokens(["<new>"])
    for text in "<new>", "a<new>b", "a <new> b":
        assert tok.encode(text).count(tok.vocab["<new>"]) == 1

"""Inputs that other tokenizers get wrong. Most such cases stand with the tests of their subject."""

import unicodedata
from concurrent.futures import ThreadPoolExecutor

import pytest

import ctok
from ctok.formats import openai
from formats_cases import gpt2_ranks, hub_bytes, processor, rank_file
from support import BERT, GPT2, MINILM, MODERNBERT, SMOLLM, T5, XLMR, hub_file, load, reference

BARE = {"add_special_tokens": False}


@pytest.mark.parametrize(
    ("model", "name", "text"),
    [
        (XLMR, "sentencepiece.bpe.model", unicodedata.normalize("NFD", "phở bò 한글")),
        (T5, "spiece.model", "-------"),
    ],
)
def test_where_the_libraries_differ_each_file_follows_its_own(model, name, text):
    from_json, from_model = load(model), ctok.load(hub_file(model, name))
    assert from_json.encode(text) == reference(model).encode(text).ids
    assert from_model.encode(text) == processor(hub_bytes(model, name)).encode(text)
    assert from_json.tokenize(text) != from_model.tokenize(text)


def test_marks_that_unicode_9_lacks_keep_their_order():
    assert load(MODERNBERT).encode("a\u0898\u0316", **BARE) == [66, 156, 97, 235, 136, 233]


def test_a_byte_without_a_token_is_dropped():
    assert load(SMOLLM).encode("a\x04b") == [81, 82]


def test_a_files_padding_and_truncation_do_not_touch_plain_calls():
    assert len(load(MINILM).encode("one two", **BARE)) == 2
    assert load(MINILM).encode_batch(["one " * 999, "two"], **BARE).lengths.tolist() == [999, 1]


@pytest.mark.parametrize("name", ["cl100k_base", "o200k_base"])
def test_a_million_spaces(name):
    ranks = rank_file(gpt2_ranks(3000))
    spec = openai.parse_rank_file(ranks, openai.ENCODINGS[name].pattern, None)
    tok, text = ctok.Tokenizer.from_spec(spec), " " * 1_100_000 + "x"
    ids = tok.encode(text)
    assert (len(ids), set(ids[:-1]), ids[-1]) == (1_100_000, {220}, 2124)


@pytest.mark.parametrize("model", [GPT2, BERT, T5])
@pytest.mark.parametrize("character", ["a", " ", "7", "\u0301", "中"])
def test_long_runs_of_one_character(model, character):
    text = "x" + character * 20_000 + "x"
    same = load(model).encode(text) == reference(model).encode(text).ids
    assert same


def test_a_long_pair_gets_windows_only_when_asked():
    text = "word " * 2000
    encoding = load(BERT).align(text, text, truncation=True, max_length=16)
    assert len(encoding.ids) == 16
    assert len(load(BERT).align_batch([text], [text], truncation=True, max_length=16)) == 1


def test_two_required_repeats_need_two_characters():
    # tiktoken 0.14.0 lets this pattern match a single "a".
    split = ctok.pre_tokenizers.Split(ctok.Regex("a+b?a+", "tiktoken"), "Removed", invert=True)
    tok = ctok.Tokenizer(ctok.models.Characters("ab"), pre_tokenizer=split)
    assert (tok.encode("a"), tok.encode("aa")) == ([], [1, 1])


def test_spans_stay_inside_the_text():
    assert load(T5).align("buy a kite").offsets == reference(T5).encode("buy a kite").offsets


def test_truncation_stops_reading():
    tok = ctok.Tokenizer(ctok.models.Characters("ab ", strict=True))
    text = "ab " * 300_000 + "?"
    assert len(tok(text, truncation=True, max_length=16)["input_ids"]) == 16
    with pytest.raises(ValueError, match="not in the vocabulary"):
        tok.encode(text)


def test_threads_never_get_each_others_options():
    tok, text = load(BERT), "word " * 600

    def lengths(most):
        return {len(tok(text, truncation=True, max_length=most)["input_ids"]) for _ in range(500)}

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lengths, [8, 16, 64, 512])) == [{8}, {16}, {64}, {512}]


def test_a_stream_of_stray_bytes_holds_nothing_back():
    tok = load(GPT2)
    stream, stray = tok.decode_stream(), gpt2_ranks()[b"\x80"]
    assert {stream.step(stray) for _ in range(100_000)} == {"\ufffd"}

"""The call that returns arrays: truncation, windows, templates and padding."""

import itertools
import random
from functools import cache

import numpy as np
import pytest
import tokenizers

import ctok
from ctok_core.layout.padding import attention_masks, pad_rows
from support import BERT, GPT2, MINILM, PROSE, ROBERTA, T5, XLMR, hub_file, load, real_texts

ATTRIBUTES = {
    "input_ids": "ids",
    "token_type_ids": "type_ids",
    "attention_mask": "attention_mask",
    "special_tokens_mask": "special_tokens_mask",
    "offset_mapping": "offsets",
}
WORDS = PROSE[0].split()


@cache
def adjustable(model):
    return tokenizers.Tokenizer.from_file(hub_file(model))


def as_lists(rows):
    return [np.asarray(row).tolist() for row in rows]


def random_call(generator):
    def text(most):
        return " ".join(generator.choices(WORDS, k=generator.randrange(most)))

    strategy = generator.choice(["longest_first", "longest_first", "only_first", "only_second"])
    firsts = [text(2 if strategy == "only_second" else 12) for _ in range(3)]
    seconds = [text(2 if strategy == "only_first" else 12) for _ in range(3)]
    has_pairs = strategy == "only_second" or generator.random() < 0.6
    keywords = {
        "truncation": strategy,
        "max_length": generator.randrange(16, 24),
        "stride": generator.randrange(3),
        "truncation_side": generator.choice(["left", "right"]),
        "padding": generator.choice([False, True, "max_length"]),
        "padding_side": generator.choice(["left", "right"]),
        "pad_to_multiple_of": generator.choice([None, 8]),
        "add_special_tokens": generator.random() < 0.7,
        "return_overflowing_tokens": generator.random() < 0.5,
        "return_offsets_mapping": generator.random() < 0.5,
    }
    return firsts, seconds if has_pairs else None, keywords


def expected_rows(model, firsts, seconds, keywords):
    """Return the sample and the Encoding of each row, from tokenizers."""
    tokenizer = adjustable(model)
    tokenizer.enable_truncation(
        keywords["max_length"],
        stride=keywords["stride"],
        strategy=keywords["truncation"],
        direction=keywords["truncation_side"],
    )
    tokenizer.no_padding()
    if keywords["padding"]:
        tokenizer.enable_padding(
            direction=keywords["padding_side"],
            length=None if keywords["padding"] is True else keywords["max_length"],
            pad_to_multiple_of=keywords["pad_to_multiple_of"],
            pad_id=3,
            pad_type_id=2,
        )
    samples = list(zip(firsts, seconds, strict=True)) if seconds else firsts
    encodings = tokenizer.encode_batch(samples, add_special_tokens=keywords["add_special_tokens"])
    return [
        (sample, row)
        for sample, first in enumerate(encodings)
        for row in [first, *first.overflowing * keywords["return_overflowing_tokens"]]
    ]


@pytest.mark.parametrize("model", [BERT, GPT2, ROBERTA, T5, XLMR])
def test_options_combine_as_in_tokenizers(model):
    generator = random.Random(0)
    for _ in range(250):
        call = firsts, seconds, keywords = random_call(generator)
        samples, rows = zip(*expected_rows(model, *call), strict=True)
        found = load(model)(
            firsts,
            seconds,
            pad_id=3,
            pad_type_id=2,
            return_token_type_ids=True,
            return_special_tokens_mask=True,
            return_length=True,
            **keywords,
        )
        assert found.pop("length").tolist() == [len(row) for row in rows], call
        if keywords["return_overflowing_tokens"]:
            assert tuple(found.pop("overflow_to_sample_mapping")) == samples, call
            if model != BERT:
                del found["token_type_ids"]  # in windows, tokenizers ignores the template's types
        for key, values in found.items():
            wanted = [getattr(row, ATTRIBUTES[key]) for row in rows]
            assert as_lists(values) == as_lists(wanted), (key, call)


def test_the_odd_token_of_a_long_pair_goes_where_tokenizers_puts_it():
    sizes = list(itertools.product([2, 3, 4, 7, 8, 9, 600, 601], repeat=2))
    firsts, seconds = ["a " * size for size, _ in sizes], ["b " * size for _, size in sizes]
    tokenizer = adjustable(BERT)
    tokenizer.no_padding()
    tokenizer.enable_truncation(10)
    wanted = [tokenizer.encode(*pair).ids for pair in zip(firsts, seconds, strict=True)]
    assert as_lists(load(BERT)(firsts, seconds, max_length=10)["input_ids"]) == wanted


def test_windows_have_the_types_of_the_template():
    first = load(XLMR).align("a", "b c d e f g", max_length=8, return_overflowing_tokens=True)
    assert {type_id for row in first.overflowing for type_id in row.type_ids} == {0}


def test_large_batches_of_pairs_on_several_threads():
    tok, firsts = load(BERT), real_texts() * 4
    found = tok(firsts, firsts[::-1], padding=True, threads=3)
    for row, mask, *pair in zip(
        found["input_ids"], found["attention_mask"], firsts, firsts[::-1], strict=True
    ):
        assert row[mask == 1].tolist() == tok.encode(*pair)


def test_shapes_of_input_and_output():
    tok = load(BERT)
    assert tok("a b")["input_ids"].tolist() == tok.encode("a b")
    assert tok("a b", return_tensors="np")["input_ids"].shape == (1, 4)
    assert tok([], padding=True)["input_ids"].shape == (0, 0)
    assert as_lists(tok(iter(["a b", ""]))["input_ids"]) == [tok.encode("a b"), tok.encode("")]
    for pair in [
        tok(["a"], pairs=["b c"]),
        tok([("a", "b c")]),
        tok(text=np.array(["a"]), text_pair=("b c",)),
        tok([(["a"], ["b", "c"])], is_split_into_words=True),
        tok([["a"]], [["b", "c"]], is_split_into_words=True),
    ]:
        assert pair["input_ids"].tolist() == [tok.encode("a", "b c")]
        assert {rows.dtype for rows in pair.values()} == {np.dtype(np.int64)}


def test_only_models_like_bert_get_type_ids_unasked():
    assert list(load(BERT)("a")) == ["input_ids", "token_type_ids", "attention_mask"]
    for model in (GPT2, ROBERTA, T5):
        assert list(load(model)("a", "b")) == ["input_ids", "attention_mask"]
    assert list(load(GPT2)("a", return_attention_mask=False)) == ["input_ids"]


def test_torch_tensors():
    torch = pytest.importorskip("torch")
    found = load(BERT)(["a", "b c"], padding=True, return_tensors="pt")
    assert found["attention_mask"].dtype == torch.int64
    assert found["attention_mask"].tolist() == [[1, 1, 1, 0], [1, 1, 1, 1]]


def test_the_file_supplies_defaults_only_to_calls_that_ask():
    tok, long = load(MINILM), "word " * 300
    assert len(tok("one two")["input_ids"]) == 4
    assert len(tok(long)["input_ids"]) == 302
    assert len(tok(long, truncation=True)["input_ids"]) == 128
    assert len(tok("one two", padding=True)["input_ids"]) == 4
    assert len(tok("one two", padding="max_length")["input_ids"]) == 128


@pytest.mark.parametrize(
    ("file", "token"),
    [((BERT,), "[PAD]"), ((ROBERTA,), "<pad>"), ((T5, "spiece.model"), "<pad>")],
)
def test_the_evident_pad_token_is_used(file, token):
    tok = ctok.load(hub_file(*file))
    assert tok.align("a", padding="max_length", max_length=9).tokens[-1] == token


@pytest.mark.parametrize(
    ("keywords", "remedy"),
    [
        ({"max_length": 6, "stride": 4}, "lower stride"),
        ({"max_length": 1}, "raise max_length"),
        ({"max_length": -1}, "at least 0"),
        ({"max_length": 2, "return_overflowing_tokens": True}, "raise max_length"),
        ({"max_length": 4, "truncation": "only_second"}, "no second text"),
        ({"max_length": 4, "truncation": "only_first", "pairs": ["a b", "c"]}, "no room"),
        ({"truncation": True}, "pass max_length"),
        ({"padding": "max_length"}, "pass max_length"),
        ({"padding": "max_length", "max_length": 10**30}, "pass max_length"),
        ({"padding": "yes"}, "'longest'"),
        ({"truncation": "left"}, "'only_first'"),
        ({"padding_side": "top"}, "'left' or 'right'"),
        ({"padding": True, "pad_to_multiple_of": 0}, "at least 1"),
        ({"return_tensors": "np"}, "padding=True"),
        ({"return_tensors": "tf"}, "'pt'"),
        ({"pairs": ["a"]}, "one for each"),
        ({"special": "error", "pairs": ["a", "[SEP]"]}, "special='text'"),
    ],
)
def test_impossible_options_say_what_to_change(keywords, remedy):
    with pytest.raises(ValueError, match=remedy):
        load(BERT)(["one two three four five six", "a"], **keywords)


def test_padding_needs_a_pad_token():
    with pytest.raises(ValueError, match="pass pad_id"):
        load(GPT2)(["a", "b c"], padding=True)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ((), "NoneType"),
        ((b"a",), "bytes"),
        ((["a", None],), "text 1 is NoneType"),
        ((["a"], [1]), "pair 0 is int"),
        (("a", ["b"]), "both be"),
        (([["a", "b", "c"]],), "is_split_into_words"),
    ],
)
def test_wrong_types_are_named(arguments, cause):
    with pytest.raises(TypeError, match=cause):
        load(BERT)(*arguments)


def test_padding_of_rows_that_are_already_tokenized():
    rows = [[5], np.array([6, 7]), ()]
    assert pad_rows(rows, 2, -100).tolist() == [[5, -100], [6, 7], [-100, -100]]
    assert pad_rows(rows, 2, 0, left=True).tolist() == [[0, 5], [6, 7], [0, 0]]
    assert attention_masks([1, 2], 2, left=True).tolist() == [[0, 1], [1, 1]]
    assert attention_masks([1, 0], 2).tolist() == [[1, 0], [0, 0]]
    with pytest.raises(ValueError, match="row 1 has 2 items"):
        pad_rows(rows, 1, 0)

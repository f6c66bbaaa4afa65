"""tokenizer.json, read and written beside tokenizers."""

import json
import random
from itertools import pairwise

import pytest
import tokenizers
from hypothesis import given, settings
from hypothesis import strategies as st

from ctok.formats.tokenizer_json import dump, parse
from ctok.formats.tokenizer_json.scores import spell_scores
from ctok.spec import AddedToken, Padding, Spec, Truncation, models
from ctok_core.decimals import read_decimals
from formats_cases import added, hub_bytes, tokenizer_json
from support import BERT, GPT2, T5

WORDS = {"type": "WordLevel", "vocab": {"a": 0, "b": 1, "?": 2}, "unk_token": "?"}
PAIRS = {"type": "BPE", "vocab": {"a": 0, "b": 1, "ab": 2}, "merges": ["a b"]}
MARKS = {"sep": ["a", 0], "cls": ["b", 1]}
BYTE_FLAGS = {"add_prefix_space": False, "trim_offsets": False}
REPLACE = {"pattern": {"Regex": "a+"}, "content": "b"}
METASPACE = {"type": "Metaspace", "replacement": "_"}

quick = settings(max_examples=150)


def as_tokenizers_sees(data):
    """Return the file as tokenizers writes it back, which spells out all that it understood."""
    data = data.decode() if isinstance(data, bytes) else data
    return json.loads(tokenizers.Tokenizer.from_str(data).to_str())


def assert_nothing_is_lost(data):
    spec = parse(data)
    saved = dump(spec)
    assert parse(saved) == spec
    before, after = as_tokenizers_sees(data), as_tokenizers_sees(saved)
    if (before["decoder"] or {}).get("type") == "ByteLevel":  # its flags have no effect
        before["decoder"] = after["decoder"] | {"type": "ByteLevel"}
    assert after == before


@pytest.mark.parametrize("model", [BERT, GPT2, T5, "sentence-transformers/all-MiniLM-L6-v2"])
def test_real_files_lose_nothing(model):
    assert_nothing_is_lost(hub_bytes(model))


@pytest.mark.parametrize(
    ("stage", "part"),
    [
        *(("normalizer", {"type": name}) for name in ("NFC", "NFKD", "Nmt", "ByteLevel")),
        ("normalizer", {"strip_left": True, "strip_right": False}),
        ("normalizer", {"normalizers": [{"type": "Lowercase"}, {"prepend": "_"}, REPLACE]}),
        ("normalizer", {"clean_text": False, "handle_chinese_chars": True, "lowercase": False}),
        ("pre_tokenizer", {"type": "ByteLevel", **BYTE_FLAGS}),
        ("pre_tokenizer", {**METASPACE, "add_prefix_space": True, "str_rep": "_"}),
        ("pre_tokenizer", {**METASPACE, "add_prefix_space": False, "prepend_scheme": "never"}),
        ("pre_tokenizer", {**METASPACE, "prepend_scheme": "first", "split": False}),
        ("pre_tokenizer", {**METASPACE, "prepend_scheme": "first", "split": None}),
        ("pre_tokenizer", {"type": "Punctuation"}),
        ("pre_tokenizer", {"type": "FixedLength"}),
        ("pre_tokenizer", {"type": "CharDelimiterSplit", "delimiter": "-"}),
        ("pre_tokenizer", {"type": "Sequence", "pretokenizers": [{"type": "UnicodeScripts"}]}),
        (
            "pre_tokenizer",
            {"type": "Split", "pattern": {"String": "-"}, "behavior": "Contiguous", "invert": True},
        ),
        ("post_processor", MARKS),
        ("post_processor", BYTE_FLAGS | {"type": "ByteLevel"}),
        ("post_processor", {"type": "RobertaProcessing", **MARKS}),
        ("post_processor", {"type": "BertProcessing", **MARKS, **BYTE_FLAGS}),
        ("post_processor", {"type": "Sequence", "processors": [MARKS]}),
        ("decoder", {"type": "BPEDecoder", "suffix": "@"}),
        (
            "decoder",
            {"type": "CTC", "pad_token": "a", "word_delimiter_token": "b", "cleanup": False},
        ),
        ("decoder", {"type": "Strip", "content": "_", "start": 1, "stop": 2}),
        ("decoder", {"type": "Sequence", "decoders": [{"type": "Fuse"}, REPLACE, METASPACE]}),
        ("truncation", {"max_length": 5, "stride": 1, "strategy": "OnlySecond"}),
        (
            "padding",
            {"strategy": {"Fixed": 8}, "direction": "Left", "pad_to_multiple_of": 4}
            | {"pad_id": 2, "pad_type_id": 1, "pad_token": "?"},
        ),
    ],
)
def test_parts_and_their_old_spellings(stage, part):
    assert_nothing_is_lost(tokenizer_json(WORDS, **{stage: part}))


@pytest.mark.parametrize(
    "model",
    [
        {"vocab": {"a": 0}, "unk_token": "a"},
        {"vocab": [["a", -1], ["b", -2.5e-1]], "unk_id": 0},
        {**PAIRS, "merges": ["#version: 0.2", "a b"], "dropout": 0.5, "fuse_unk": None},
        {**PAIRS, "merges": [], "unk_token": "a", "byte_fallback": True, "ignore_merges": True},
        {"vocab": {"a": 0, "#b": 1, "ab": 5}, "merges": ["a #b"], "continuing_subword_prefix": "#"},
    ],
)
def test_models_and_their_old_spellings(model):
    assert_nothing_is_lost(tokenizer_json(model))


def test_a_repeated_key_keeps_its_last_id():
    data = tokenizer_json(WORDS).replace('"b": 1', '"b": 1, "a": 7')
    assert parse(data).model.vocab == as_tokenizers_sees(data)["model"]["vocab"]


@quick
@given(
    st.lists(st.text('ab"\\,:[] \n\0é😀', min_size=1, max_size=4), min_size=2, unique=True),
    st.booleans(),
    st.sampled_from([None, 1]),
)
def test_tables_with_any_characters(tokens, ensure_ascii, indent):
    merges = list(pairwise(tokens))
    tokens = list(dict.fromkeys(tokens + [left + right for left, right in merges]))
    vocab = {token: 2 * at for at, token in enumerate(reversed(tokens))}

    def read(model):
        return parse(json.dumps({"model": model}, ensure_ascii=ensure_ascii, indent=indent)).model

    bpe = read({"vocab": vocab, "merges": merges})
    assert (dict(bpe.vocab), list(bpe.merges)) == (vocab, merges)
    unigram = read({"vocab": [[token, -len(token)] for token in tokens]})
    assert (list(unigram.vocab), list(unigram.scores)) == (tokens, [-len(t) for t in tokens])


@quick
@given(
    st.lists(st.builds(added, st.sampled_from(["a", "x", "y", "z", ""]), special=st.booleans())),
    st.lists(st.integers(0, 5), min_size=2, max_size=2, unique=True),
)
def test_added_tokens_are_numbered_as_tokenizers_does(tokens, ids):
    data = tokenizer_json(
        {**WORDS, "vocab": dict(zip("a?", ids, strict=True))}, added_tokens=tokens
    )
    reference = tokenizers.Tokenizer.from_str(data)
    expected = {t["content"]: reference.token_to_id(t["content"]) for t in tokens if t["content"]}
    if any(token_id in ids for text, token_id in expected.items() if text != "a"):
        with pytest.raises(ValueError, match="skips some ids"):
            parse(data)
    else:
        assert {token.content: token.id for token in parse(data).added_tokens} == expected


def test_added_tokens_keep_ids_that_tokenizers_would_not_give():
    spec = Spec(models.BPE(["a"]), added_tokens=(AddedToken("<x>", 9), AddedToken("<y>", 4)))
    assert tokenizers.Tokenizer.from_buffer(dump(spec)).encode("<x>a<y>").ids == [9, 0, 4]


def scores_in_tokenizers(numbers):
    rows = ",".join(f'["{at}",{number}]' for at, number in enumerate(numbers))
    file = as_tokenizers_sees(f'{{"model":{{"vocab":[{rows}]}}}}')
    return [score for _, score in file["model"]["vocab"]]


def test_scores_are_misrounded_as_in_tokenizers():
    rng = random.Random(0)

    def digits(most):
        return str(rng.randrange(10 ** rng.randint(1, most)))

    numbers = [
        rng.choice(["", "-"])
        + digits(rng.choice([2, 24]))
        + rng.choice(["", f".{digits(20)}", f".000{digits(30)}"])
        + rng.choice(["", "", "e3", "E+2", f"e-{digits(3)}"])
        for _ in range(5000)
    ]
    assert list(read_decimals(",".join(numbers).encode())) == scores_in_tokenizers(numbers)


@quick
@given(st.lists(st.floats(-1e6, 1e6), min_size=1))
def test_scores_are_spelled_exactly_or_named(scores):
    numbers, inexact = spell_scores(scores)
    read = scores_in_tokenizers(numbers)
    assert [at for at, score in enumerate(scores) if read[at] != score] == inexact


def test_every_score_that_was_read_can_be_written():
    rng = random.Random(0)
    scores = read_decimals(",".join(repr(-rng.uniform(0, 20)) for _ in range(5000)).encode())
    assert spell_scores(scores)[1] == []


def test_call_defaults_are_saved_without_turning_them_on_in_tokenizers():
    spec = Spec(models.BPE(["a"]), truncation=Truncation(2), padding=Padding(length=9))
    assert parse(dump(spec)) == spec
    assert tokenizers.Tokenizer.from_buffer(dump(spec)).encode("aaaa").ids == [0] * 4


@pytest.mark.parametrize("strict", [False, True])
def test_a_character_model_is_saved_whole(strict):
    spec = Spec(models.Characters(["a", " ", "é"], strict=strict))
    assert parse(dump(spec)) == spec
    reference = tokenizers.Tokenizer.from_buffer(dump(spec))
    assert reference.encode("é aa").ids == [3, 2, 1, 1]
    if strict:
        with pytest.raises(Exception, match="not found in the vocabulary"):
            reference.encode("axx")
    else:
        assert reference.encode("axx").ids == [1, 0, 0]


def nested(depth):
    return '{"type":"Sequence","normalizers":[' * depth + "]}" * depth


def with_vocab(table):
    return tokenizer_json({"vocab": "@", "unk_token": "a"}).replace('"@"', table)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ("[]", "Expected `object`"),
        ("{}", "missing required field `model`"),
        (tokenizer_json(WORDS)[:-9], "truncated"),
        (tokenizer_json(WORDS, version="2.0"), "version '2.0'"),
        (tokenizer_json({**WORDS, "type": "Novel"}), "model: the type 'Novel'"),
        (tokenizer_json({**WORDS, "type": "WordPiece"}), "'continuing_subword_prefix' is missing"),
        (tokenizer_json(WORDS, normalizer={"type": "Normalizer"}), "normalizer: the type"),
        (tokenizer_json(WORDS, normalizer={"type": ["NFC"]}), "normalizer: the type"),
        (tokenizer_json(WORDS, normalizer=7), "normalizer: expected an object"),
        (tokenizer_json(WORDS, normalizer={"precompiled_charsmap": None}), "precompiled_charsmap"),
        (tokenizer_json(WORDS, pre_tokenizer={"delimiter": "-"}), "'type' is missing"),
        (tokenizer_json(WORDS, pre_tokenizer={**METASPACE, "replacement": ""}), "one character"),
        (tokenizer_json(WORDS, post_processor={**MARKS, "cls": ["a", -1]}), "cls"),
        (tokenizer_json(WORDS, truncation={}), "truncation"),
        (tokenizer_json({**PAIRS, "merges": ["b a"]}), "merge 0 .* needs the token 'ba'"),
        (tokenizer_json({**PAIRS, "merges": ["a b", "a x"]}), "merge 1 .* needs the token 'x'"),
        (tokenizer_json({**PAIRS, "merges": ["a b c"]}), "not a pair"),
        (tokenizer_json({**PAIRS, "merges": [["a", "b", "a"]]}), "merges"),
        (tokenizer_json({**PAIRS, "dropout": 2}), "dropout"),
        (tokenizer_json({"vocab": [["a", 0]], "unk_id": 1}), "unk_id 1"),
        (tokenizer_json(WORDS, normalizer="@").replace('"@"', nested(100)), "nested"),
        (tokenizer_json(WORDS, normalizer="@").replace('"@"', nested(100_000)), "nested"),
        (with_vocab("[" * 100_000 + "]" * 100_000), "nested"),
        (with_vocab('{"a": 4000000000}'), "the id 4000000000"),
        (with_vocab('{"a": -1}'), "the id -1"),
        (with_vocab('{"a": 1.5}'), "Expected `int`"),
        (with_vocab('{"a": 0, "b": 0}'), "share the id 0"),
        (with_vocab('{"\\ud800": 0}'), "malformed"),
        (with_vocab('{"@": 0}').encode().replace(b"@", b"\xff"), "(?i)utf-8"),
        (with_vocab('{"%s": 0}' % ("a" * 5000)), "over the limit"),
        (with_vocab("[]"), "empty"),
        (with_vocab('[["a", NaN]]'), "malformed"),
        (with_vocab('[["a", null]]'), "not a number"),
        (with_vocab('[["a", "1,2"]]'), "Expected `float`"),
        (with_vocab('[["a", -1e999]]'), "scores are within"),
    ],
    ids=lambda value: value[-30:],
)
def test_bad_files_are_refused_with_the_cause(data, message):
    with pytest.raises(ValueError, match=message):
        parse(data)


@settings(quick, max_examples=500)
@given(st.data())
def test_damaged_files_are_read_or_refused(data):
    model = data.draw(st.sampled_from([PAIRS, WORDS, {"vocab": [["a", -1.5], ["b\\", -2]]}]))
    file = bytearray(tokenizer_json(model, added_tokens=[added("x")], decoder=REPLACE).encode())
    at = data.draw(st.integers(0, len(file)))
    file[at : at + data.draw(st.integers(0, 3))] = data.draw(
        st.sampled_from([b"", b"0", b"-", b'"', b"[", b"{}", b",", b"\\", b"\xc3", b" "])
    )
    try:
        spec = parse(bytes(file))
    except ValueError:
        return
    vocab = json.loads(file.decode(errors="replace"))["model"]["vocab"]
    assert set(spec.model.vocab) == set(dict(vocab))

import itertools
import pickle

import pytest
import tiktoken as original
from tiktoken.model import MODEL_PREFIX_TO_ENCODING, MODEL_TO_ENCODING

from ctok.compat import tiktoken
from ctok.formats import openai, rank_file
from formats_cases import gpt2_ranks
from support import PROSE, random_texts

END, START = "<|endoftext|>", "<|start|>"
SPECIAL = {END: 50256, START: 50300}
TEXTS = [*PROSE, *random_texts(200), "", f"a{START} b{END}{START}", f"x {START}", "lone \ud800"]


def build(library, **changes):
    parts = {"pat_str": openai.R50K_PATTERN, "special_tokens": SPECIAL} | changes
    return library.Encoding("test", mergeable_ranks=gpt2_ranks(), **parts)


@pytest.fixture(scope="module")
def ours():
    return build(tiktoken)


@pytest.fixture(scope="module")
def theirs():
    return build(original)


def outcome(function, *arguments, **options):
    try:
        return function(*arguments, **options)
    except (KeyError, ValueError) as error:
        return type(error)


@pytest.mark.parametrize(
    ("allowed", "disallowed"),
    list(itertools.product(["all", set(), {END}, {START, "x"}], ["all", (), {START}, ["the"]])),
)
def test_every_choice_of_special_tokens(ours, theirs, allowed, disallowed):
    options = {"allowed_special": allowed, "disallowed_special": disallowed}
    for text in TEXTS:
        assert outcome(ours.encode, text, **options) == outcome(theirs.encode, text, **options)
    for texts in (PROSE, TEXTS[-6:]):
        expected = outcome(theirs.encode_batch, texts, **options)
        assert outcome(ours.encode_batch, texts, **options) == expected


def test_a_refused_token_is_named_with_the_remedy(ours):
    with pytest.raises(ValueError, match=r"'<\|start\|>' at character 2; add it to allowed_spec"):
        ours.encode_batch(["fine", f"a {START}"])


def test_ordinary_text(ours, theirs):
    expected = theirs.encode_ordinary_batch(TEXTS)
    assert ours.encode_ordinary_batch(TEXTS) == expected
    assert list(map(ours.encode_ordinary, TEXTS)) == expected
    array = ours.encode_to_numpy(PROSE[0])
    assert (array.dtype, array.tolist()) == (theirs.encode_to_numpy("a").dtype, expected[0])


def test_decoding(ours, theirs):
    rows = theirs.encode_batch(TEXTS, allowed_special="all")
    rows += [row[1:-1] for row in rows] + [[50257], [10**6]]
    for name in ("decode", "decode_bytes", "decode_tokens_bytes", "decode_with_offsets"):
        for row in rows:
            assert outcome(getattr(ours, name), row) == outcome(getattr(theirs, name), row)
    assert ours.decode_batch(rows[:-2], errors="ignore") == theirs.decode_batch(
        rows[:-2], errors="ignore"
    )
    assert ours.decode_bytes_batch(rows[:-2]) == theirs.decode_bytes_batch(rows[:-2])


def test_the_vocabulary(ours, theirs):
    for name in ("n_vocab", "max_token_value", "eot_token", "special_tokens_set"):
        assert getattr(ours, name) == getattr(theirs, name)
    for name in ("_mergeable_ranks", "_special_tokens", "_pat_str"):
        assert getattr(ours, name) == getattr(theirs, name)
    assert repr(ours) == repr(theirs)
    assert ours.token_byte_values() == theirs.token_byte_values()
    assert [ours.is_special_token(token) for token in (5, 50256)] == [False, True]
    for token in (" the", b"\xff", END, "no such token", b"\xff\xff"):
        assert outcome(ours.encode_single_token, token) == outcome(
            theirs.encode_single_token, token
        )


def test_a_wrong_explicit_size_is_refused():
    with pytest.raises(ValueError, match="explicit_n_vocab is 50258, but"):
        build(tiktoken, explicit_n_vocab=50258)


def test_pickling(ours):
    copy = pickle.loads(pickle.dumps(ours))
    assert copy.encode(f"a{END}", allowed_special={END}) == [64, 50256]


def test_a_named_encoding_exists_once_and_pickles_as_its_name(monkeypatch):
    spec = rank_file.from_ranks(gpt2_ranks(), openai.R50K_PATTERN, {END: 50256})
    monkeypatch.setattr(openai, "read", {"r50k_base": spec}.get)
    encoding = tiktoken.encoding_for_model("davinci")
    assert encoding.encode("Hello world") == [15496, 995]
    assert len(pickle.dumps(encoding)) < 100
    assert pickle.loads(pickle.dumps(encoding)) is encoding is tiktoken.get_encoding("r50k_base")
    with pytest.raises(ValueError, match=r"Unknown encoding 'r51k'.*cl100k_base"):
        tiktoken.get_encoding("r51k")


def test_names_of_models_and_encodings():
    assert tiktoken.list_encoding_names() == original.list_encoding_names()
    for model in [*MODEL_TO_ENCODING, *MODEL_PREFIX_TO_ENCODING, "bert"]:
        for name in (model, model + "x", model + "-2030-01-01"):
            expected = outcome(original.encoding_name_for_model, name)
            assert outcome(tiktoken.encoding_name_for_model, name) == expected

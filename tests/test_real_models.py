"""Ids and decoded text of real models beside tokenizers."""

import random

import pytest

from support import HUB_MODELS, load, random_texts, real_texts, reference

pytestmark = pytest.mark.parametrize("model", HUB_MODELS)
CODE_POINTS = [*range(0xD800), *range(0xE000, 0x110000)]


def in_context(codes):
    """Return texts that have each character inside a word, after a space, and doubled."""
    words = [f"a{char}b {char}{char}" for char in map(chr, codes)]
    return [" ".join(words[at : at + 64]) for at in range(0, len(words), 64)]


def assert_same(model, texts):
    tok, theirs = load(model), reference(model)
    expected = [encoding.ids for encoding in theirs.encode_batch_fast(texts)]
    decoded = theirs.decode_batch(expected, skip_special_tokens=False)
    rows = tok.encode_batch(texts).tolist()
    for text, row, ids, back in zip(texts, rows, expected, decoded, strict=True):
        # Flags, because pytest would take minutes to show how two long lists differ.
        same = row == ids, tok.encode(text) == ids, tok.decode(ids) == back
        assert all(same), text[:500]


def test_real_texts(model):
    assert_same(model, real_texts())


def test_random_unicode(model):
    assert_same(model, random_texts(500))


def test_a_sample_of_code_points(model):
    assert_same(model, in_context([*range(0x300), *random.Random(0).sample(CODE_POINTS, 1500)]))


def test_one_document_that_threads_share(model, monkeypatch):
    monkeypatch.setenv("CTOK_THREADS", "3")
    assert_same(model, ["\n".join([*real_texts(), *random_texts(1500, seed=1)])])


@pytest.mark.exhaustive
def test_every_code_point(model):
    for at in range(0, len(CODE_POINTS), 0x10000):
        assert_same(model, in_context(CODE_POINTS[at : at + 0x10000]))

"""Slices of a text that each fit a number of tokens."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from support import BERT, GPT2, PROSE, ROBERTA, T5, load, real_texts, tricky_text

MODELS = [BERT, GPT2, ROBERTA, T5]


@pytest.mark.parametrize("model", MODELS)
@given(text=tricky_text, max_tokens=st.integers(6, 14))
def test_chunks_fit_and_make_up_the_text(model, text, max_tokens):
    chunks = load(model).chunks(text, max_tokens)
    assert "".join(chunks) == text
    assert all(chunk and load(model).count(chunk) <= max_tokens for chunk in chunks)


@pytest.mark.parametrize("model", MODELS)
def test_chunks_of_real_text_are_nearly_full(model):
    tok, text = load(model), "\n".join(real_texts())
    chunks = tok.chunks(text, 100)
    assert "".join(chunks) == text
    assert max(map(tok.count, chunks)) == 100
    assert len(chunks) < tok.count(text) / 90


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("overlap", [1, 9, 17])
def test_overlapping_chunks_fit_advance_and_leave_nothing_out(model, overlap):
    tok, text = load(model), " ".join(PROSE)
    start, covered, repeated = -1, 0, 0
    for chunk in tok.chunks(text, 20, overlap):
        assert tok.count(chunk) <= 20
        start = text.index(chunk, start + 1)
        assert start <= covered < start + len(chunk)
        repeated += covered - start
        covered = start + len(chunk)
    assert covered == len(text)
    assert repeated


def test_chunks_end_between_words():
    tok = load(BERT)
    assert tok.chunks("one two three unaffable", 6) == ["one two three", " unaffable"]
    assert tok.chunks("a b c d e", 3, 1, add_special_tokens=False) == ["a b c", " c d e"]
    assert tok.chunks("", 5) == []
    assert tok.chunks(" \n", 5) == [" \n"]


def test_impossible_limits_say_what_to_change():
    with pytest.raises(ValueError, match="no room beside the template's 2"):
        load(BERT).chunks("a", 2)
    with pytest.raises(ValueError, match="from 0 to 2"):
        load(BERT).chunks("a", 5, overlap=3)
    with pytest.raises(ValueError, match="'語' at 1 takes"):
        load(GPT2).chunks("a語", 1)

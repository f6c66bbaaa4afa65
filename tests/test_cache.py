"""The word cache keeps what it has seen as it grows, and never changes a result."""

import random
import string
from concurrent.futures import ThreadPoolExecutor

import pytest

import ctok
from ctok import models, pre_tokenizers
from ctok.patterns.backtracking import Backtracker
from support import GPT2, T5, load, reference

pytestmark = pytest.mark.usefixtures("restored_budget")


@pytest.fixture
def restored_budget():
    usual = ctok.cache_budget()
    yield
    ctok.set_cache_budget(usual)


@pytest.fixture
def missed(monkeypatch):
    """Has an item for each text that the cache lacked, if the pattern needs `regex`."""
    texts, find = [], Backtracker.match_edges
    monkeypatch.setattr(
        Backtracker, "match_edges", lambda self, text: texts.append(text) or find(self, text)
    )
    return texts


def spelling_tokenizer():
    """Its pattern allows no cuts, so each text is one key."""
    split = pre_tokenizers.Split(ctok.Regex("(?<=ab)c"), "Isolated")
    return ctok.Tokenizer(models.BPE(list(string.ascii_letters), []), pre_tokenizer=split)


def random_words(count, longest):
    chance = random.Random(0)
    sizes = (4 + i % (longest - 3) for i in range(count))
    return ["".join(chance.choices(string.ascii_letters, k=size)) for size in sizes]


def spelled(words):
    return [list(map(string.ascii_letters.index, word)) for word in words]


def test_keys_of_every_size_survive_growth(missed):
    tok, words = spelling_tokenizer(), random_words(36_000, longest=128)
    for word in words[:2000]:  # these outgrow the first, small log
        tok.encode(word)
    rows = [tok.encode(word) for word in words]
    assert rows == spelled(words) and len(missed) >= len(words)
    missed.clear()
    assert [tok.encode(word) for word in words] == rows
    assert missed == []


def test_a_full_cache_starts_again(missed):
    ctok.set_cache_budget(1 << 20)
    tok, words = spelling_tokenizer(), random_words(5000, longest=128)
    assert tok.encode_batch(words, threads=1).tolist() == spelled(words)
    for misses in 1, 0:  # an early word is forgotten, and then learned again
        missed.clear()
        assert [tok.encode(words[1000])] == spelled([words[1000]]) and len(missed) == misses


def test_raising_the_budget_keeps_what_is_known(missed):
    ctok.set_cache_budget(4 << 20)
    tok, words = spelling_tokenizer(), random_words(40_000, longest=8)
    tok.encode_batch(words[:10_000], threads=1)
    ctok.set_cache_budget(64 << 20)
    tok.encode_batch(words[10_000:], threads=1)
    missed.clear()
    assert [tok.encode(words[9000])] == spelled([words[9000]]) and missed == []


@pytest.mark.parametrize("model", [GPT2, T5])
@pytest.mark.parametrize("budget", [1 << 20, 3_000_001, 64 << 20, 1 << 36])
def test_threads_share_a_cache_that_grows_or_is_wiped(model, budget):
    words = random_words(30_000, longest=22)
    texts = [" ".join(words[at : at + 100]) for at in range(0, len(words), 100)]
    wanted = [encoding.ids for encoding in reference(model).encode_batch_fast(texts)]
    tok = ctok.Tokenizer.from_spec(load(model).spec)
    ctok.set_cache_budget(budget)
    assert ctok.cache_budget() == budget
    calls = [
        lambda: list(map(tok.encode, texts)),
        lambda: tok.encode_batch(texts, threads=3).tolist(),
        lambda: [encoding.ids for encoding in tok.align_batch(texts)],
    ]
    with ThreadPoolExecutor(4) as pool:
        assert all(rows == wanted for rows in pool.map(lambda call: call(), calls * 3))
    for other in 1 << 20, 32 << 20:  # these resize a cache that is in use
        ctok.set_cache_budget(other)
        assert all(call() == wanted for call in calls)

import math
import random
from collections import Counter

import numpy as np
import pytest
import tokenizers
from hypothesis import given, settings
from hypothesis import strategies as st

import ctok
from ctok.training.unigram import Trainer, train_unigram
from ctok_core.training.seed import Seeds
from ctok_core.training.unigram import expected_counts, substitute_scores
from ctok_core.training.unigram_lattice import Lattice
from ctok_core.training.words import WordCounts

quick = settings(max_examples=100, deadline=None, derandomize=True, database=None)
corpora = st.dictionaries(
    st.text("ab▁é姚🙂\0", min_size=1, max_size=9), st.integers(1, 4), min_size=1
)


def alphabet_of(words):
    counts = Counter()
    for word, count in words.items():
        counts.update({letter: times * count for letter, times in Counter(word).items()})
    return dict(sorted(counts.items()))


def train(words, size, **options):
    return train_unigram(WordCounts(words), alphabet_of(words), size, **options)


def letters(count, alphabet, seed=0):
    return "".join(random.Random(seed).choices(alphabet, k=count))


STEMS = ["▁" + letters(3 + rank % 5, "etaoinshrdlu", rank) for rank in range(1500)]
ENDINGS = ["", "s", "ing", "ed", "ly", ",", ".", "ness"]


def invented_words(count, seed):
    """Return words of a language with stems and endings, some far commoner than others."""
    rng = random.Random(seed)
    stems = rng.choices(STEMS, [1 / (rank + 3) for rank in range(len(STEMS))], k=count)
    return Counter(stem + rng.choice(ENDINGS) + rng.choice(ENDINGS) for stem in stems)


def maximal_substrings(words, max_length, min_count):
    counts = Counter()
    for word, count in words.items():
        for start in range(len(word)):
            for end in range(start + 2, min(start + max_length, len(word)) + 1):
                counts[word[start:end]] += count
    absorbed = {
        part for text in counts for part in (text[1:], text[:-1]) if counts[part] == counts[text]
    }
    return {text: n for text, n in counts.items() if n >= min_count and text not in absorbed}


def segmentations(text, pieces):
    if not text:
        yield []
    for end in range(1, len(text) + 1):
        if text[:end] in pieces:
            yield from ([text[:end], *rest] for rest in segmentations(text[end:], pieces))


def plain_expected_counts(words, probabilities):
    counts = dict.fromkeys(probabilities, 0)
    for word, count in words.items():
        ways = list(segmentations(word, probabilities))
        weights = [math.prod(probabilities[piece] for piece in way) for way in ways]
        for way, weight in zip(ways, weights, strict=True):
            for piece in way:
                counts[piece] += count * weight / sum(weights)
    return counts


def expected_counts_by_logarithms(word, scores):
    """Forward-backward, for words too long to list their segmentations."""
    edges = [(i, i + len(p), p) for i in range(len(word)) for p in scores if word.startswith(p, i)]
    before, after = np.full((2, len(word) + 1), -np.inf)
    before[0] = after[-1] = 0
    for start, end, piece in edges:
        before[end] = np.logaddexp(before[end], before[start] + scores[piece])
    for start, end, piece in reversed(edges):
        after[start] = np.logaddexp(after[start], after[end] + scores[piece])
    counts = dict.fromkeys(scores, 0)
    for start, end, piece in edges:
        counts[piece] += math.exp(before[start] + scores[piece] + after[end] - after[0])
    return counts


def random_lattice(words, rng, max_length=5, share=0.8):
    """Return a lattice with some of the substrings as seeds, and some of those pruned."""
    lattice = Lattice(WordCounts(words), "".join(sorted(set("".join(words)))))
    seeds = Seeds(lattice, max_length, 1, 1)
    seeds.plant((rng.random(len(seeds)) < share).tobytes())
    lattice.keep((rng.random(len(lattice.pieces()) + 1) < share).tobytes())
    return lattice


def count_tokens(pieces, scores, words):
    model = tokenizers.models.Unigram([("<unk>", 0), *zip(pieces, scores, strict=True)], 0, False)
    return sum(count * len(model.tokenize(word)) for word, count in words.items())


def check_seeds(words, max_length, min_count):
    alphabet = "".join(sorted(set("".join(words))))
    lattice = Lattice(WordCounts(words), alphabet)
    seeds = Seeds(lattice, max_length, min_count, 2)
    counts = np.frombuffer(seeds.counts_and_lengths(), np.float32)[::2].tolist()
    seeds.plant(b"\1" * len(seeds))
    found = zip(lattice.pieces()[len(alphabet) :], counts, strict=True)
    assert sorted(found) == sorted(maximal_substrings(words, max_length, min_count).items())


@quick
@given(corpora, st.integers(1, 10), st.integers(1, 3))
def test_seeds_are_the_maximal_substrings(words, max_length, min_count):
    check_seeds(words, max_length, min_count)


def test_seeds_with_more_characters_than_one_sorting_digit():
    alphabet = [chr(0x4E00 + i) for i in range(700)] + ["的", "了"] * 300
    check_seeds({letters(40, alphabet, seed): 1 + seed % 2 for seed in range(200)}, 4, 2)


@quick
@given(corpora, st.integers(0, 99))
def test_expected_counts_average_over_every_segmentation(words, seed):
    rng = np.random.default_rng(seed)
    lattice = random_lattice(words, rng)
    pieces = lattice.pieces()
    probabilities = rng.dirichlet(np.ones(len(pieces) + 1))
    counts = np.frombuffer(expected_counts(lattice, probabilities.tobytes(), 1))
    plain = plain_expected_counts(words, dict(zip(pieces, probabilities[1:], strict=True)))
    assert dict(zip(pieces, counts[1:], strict=True)) == pytest.approx(plain, rel=1e-9, abs=1e-12)


@pytest.mark.parametrize("max_length", [3, 16, 256])
def test_expected_counts_where_probabilities_underflow(max_length):
    word = letters(300, "ACGT") * 2
    rng = np.random.default_rng(max_length)
    lattice = random_lattice({word: 1}, rng, max_length, share=0.6)
    pieces = lattice.pieces()
    scores = rng.uniform(-60, -10, len(pieces) + 1)
    counts = np.frombuffer(expected_counts(lattice, np.exp(scores).tobytes(), 1))
    plain = expected_counts_by_logarithms(word, dict(zip(pieces, scores[1:], strict=True)))
    assert dict(zip(pieces, counts[1:], strict=True)) == pytest.approx(plain, abs=1e-8)


@quick
@given(corpora)
def test_a_loss_is_the_likelihood_lost_to_the_best_substitute(words):
    counted = WordCounts(words)
    trainer = Trainer(counted, alphabet_of(words), threads=1)
    trainer.seed(wanted=100, max_length=6)
    trainer.estimate(passes=1)
    pieces = trainer.lattice.pieces()
    scores = dict(zip(pieces, np.log(trainer.probabilities()[1:]), strict=True))
    for piece, count, loss in zip(pieces, trainer.counts[1:], trainer.losses()[1:], strict=True):
        others = [way for way in segmentations(piece, scores) if len(way) > 1]
        substitute = max((sum(map(scores.get, way)) for way in others), default=-math.inf)
        assert loss == pytest.approx(count * (scores[piece] - substitute), abs=1e-9)


def test_em_raises_the_likelihood():
    words = invented_words(150, seed=0)
    counted = WordCounts(words)
    trainer = Trainer(counted, alphabet_of(words), threads=1)
    trainer.seed(wanted=20, max_length=16)
    likelihoods = []
    for _ in range(4):
        chance = dict(zip(trainer.lattice.pieces(), trainer.probabilities()[1:], strict=True))
        ways = {word: list(segmentations(word, chance)) for word in words}
        totals = {w: sum(math.prod(map(chance.get, way)) for way in ways[w]) for w in words}
        likelihoods.append(sum(count * math.log(totals[word]) for word, count in words.items()))
        trainer.estimate(passes=1)
    assert (np.diff(likelihoods) > 0).all()


def test_arrays_of_the_wrong_size_are_refused():
    lattice = Lattice(WordCounts({"abab": 2}), "ab")
    seeds = Seeds(lattice, 4, 2, 1)
    for function in expected_counts, substitute_scores:
        with pytest.raises(ValueError, match="expected 3 doubles"):
            function(lattice, bytes(8), 1)
    with pytest.raises(ValueError, match="expected 3 bytes"):
        lattice.keep(b"")
    with pytest.raises(ValueError, match="a byte for each"):
        seeds.plant(b"")


@quick
@given(corpora, st.integers(0, 30), st.integers(1, 6))
def test_the_size_is_met_unless_substrings_run_out(words, extra, max_length):
    alphabet = set("".join(words))
    size = len(alphabet) + extra
    pieces, scores = train(words, size, max_token_length=max_length)
    available = alphabet | set(maximal_substrings(words, max_length, 1))
    assert len(pieces) == len(set(pieces)) == min(size, len(available))
    assert alphabet <= set(pieces) <= available
    assert scores == sorted(scores, reverse=True)
    assert sum(map(math.exp, scores)) == pytest.approx(1)


def test_the_commonest_stems_and_the_endings_are_found():
    pieces, _ = train(invented_words(10_000, seed=0), 500)
    assert {*STEMS[:50], *ENDINGS[1:]} <= set(pieces)


@pytest.mark.parametrize("size", [300, 1500])
def test_unseen_text_takes_no_more_tokens_than_with_tokenizers(size):
    seen, unseen = invented_words(10_000, seed=1), invented_words(3000, seed=2)
    reference = tokenizers.Tokenizer(tokenizers.models.Unigram())
    trainer = tokenizers.trainers.UnigramTrainer(vocab_size=size, show_progress=False)
    reference.train_from_iterator(seen.elements(), trainer)
    theirs = sum(count * len(reference.model.tokenize(word)) for word, count in unseen.items())
    assert count_tokens(*train(seen, size), unseen) <= 1.01 * theirs


def test_any_thread_count_and_word_order_give_the_same_result():
    words = {letters(5 + seed % 60, "aabcde姚", seed): 1 + seed % 3 for seed in range(9000)}
    expected = train(words, 2000, threads=1)
    assert train(words, 2000, threads=2) == expected
    assert train(dict(reversed(words.items())), 2000, threads=7) == expected


def test_a_long_word_is_read_to_its_end():
    word = letters(100_000, "ACGT") + "xyz" * 500
    pieces, _ = train({word: 1}, 500)
    assert len(pieces) == 500
    assert any("xyzxyz" in piece for piece in pieces)


@pytest.mark.parametrize(("limit", "longest"), [(None, 16), (1, 1), (3, 3), (10**12, 256)])
def test_a_run_of_one_letter_reaches_the_length_limit(limit, longest):
    pieces, scores = train({"a" * 10_000: 1}, 1000, max_token_length=limit)
    assert max(map(len, pieces)) == longest
    assert count_tokens(pieces, scores, {"a" * 4 * longest: 1}) == 4


def test_counts_use_all_64_bits():
    pieces, scores = train({"ab": 2**62, "cd": 2**60, "ef": 2}, 8)
    assert pieces[:2] == ["ab", "cd"]
    assert scores[0] - scores[1] == pytest.approx(math.log(4), abs=0.01)
    assert all(map(math.isfinite, scores))


def test_rare_characters_are_left_out():
    words = {"abab": 500, "abqab": 2}
    with pytest.warns(ctok.SmallVocabularyWarning):
        whole, most = (ctok.train("unigram", words, character_coverage=c) for c in (1, 0.99))
    assert "q" in whole.vocab
    assert "q" not in "".join(most.vocab)


def test_reserved_spellings_are_never_pieces():
    words = {**invented_words(300, seed=0), "<0x41>": 900, "<s>": 900}
    assert {"<0x41>", "<s>"} <= set(train(words, 60)[0])
    pieces, _ = train(words, 60, reserved=["<0x41>", "<s>"])
    assert len(pieces) == 60
    assert not {"<0x41>", "<s>"} & set(pieces)


def test_no_words_give_only_the_alphabet():
    assert train({}, 10) == ([], [])
    assert train_unigram(WordCounts(), {"a": 0}, 10) == (["a"], [0])


def test_progress_counts_up_to_its_total():
    calls = []
    train({"hello": 3}, 9, progress=lambda *call: calls.append(call))
    total = calls[0][1]
    assert calls == [(done, total) for done in range(total + 1)]

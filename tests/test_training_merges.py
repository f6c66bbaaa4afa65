"""BPE and WordPiece training against tokenizers and against the definitions."""

import random
from collections import Counter
from fractions import Fraction
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from tokenizers import Tokenizer, models, pre_tokenizers, trainers

import ctok
from training_cases import CORPUS, make_corpus, model_of, tokens_of, train_all

TEXTBOOK = {"low": 5, "lowest": 2, "newer": 6, "wider": 3, "new": 2}


def brute_force(counts, tokens, size, prefix, suffix, score, min_frequency, max_length):
    """Recount everything before each merge. `tokens` is the vocabulary before the first."""
    words = [
        ([prefix * (i > 0) + c + suffix * (i == len(w) - 1) for i, c in enumerate(w)], n)
        for w, n in counts.items()
    ]
    tokens, steps = list(tokens), []
    lengths = dict.fromkeys(tokens, 1)
    while len(tokens) < size:
        singles, pairs = Counter(), Counter()
        for word, count in words:
            for symbol in word:
                singles[symbol] += count
            for pair in pairwise(word):
                pairs[pair] += count
        scores = {
            (a, b): Fraction(n, singles[a] * singles[b]) if score == "likelihood" else n
            for (a, b), n in pairs.items()
            if n >= min_frequency and lengths[a] + lengths[b] <= max_length
        }
        if not scores:
            break
        top = max(scores.values())
        tied = [pair for pair in scores if scores[pair] == top]
        (a, b), *ties = sorted(tied, key=lambda pair: tuple(map(tokens.index, pair)))
        new = a + b.removeprefix(prefix)
        steps.append((a, b, new, pairs[a, b], pytest.approx(float(top)), tuple(ties[:8])))
        tokens.append(new)
        lengths[new] = lengths[a] + lengths[b]
        for word, _ in words:
            at = 0
            while at < len(word):
                if word[at : at + 2] == [a, b]:
                    word[at : at + 2] = [new]
                at += 1
    return steps


def check_against_brute_force(algorithm, counts, size, **options):
    steps = []
    tokens = tokens_of(train_all(algorithm, counts, vocab_size=size, trace=steps.append, **options))
    expected = brute_force(
        counts,
        tokens[: len(tokens) - len(steps)],
        size,
        "##" * (algorithm == "wordpiece"),
        options.get("end_of_word_suffix", ""),
        options["score"],
        options["min_frequency"],
        options["max_token_length"],
    )
    assert [tuple(step) for step in steps] == expected
    assert tokens[len(tokens) - len(steps) :] == [step.token for step in steps]


@settings(max_examples=300)
@given(
    counts=st.dictionaries(
        st.text("aabж", min_size=1, max_size=14),
        st.one_of(st.integers(1, 4), st.integers(2040, 2050), st.integers(2**55, 2**55 + 3)),
        min_size=1,
        max_size=12,
    ),
    algorithm=st.sampled_from(["bpe", "wordpiece"]),
    score=st.sampled_from(["likelihood", "frequency"]),
    size=st.integers(12, 60),
    min_frequency=st.sampled_from([1, 1, 2, 5]),
    max_token_length=st.sampled_from([1, 3, 100, 100]),
)
def test_merges_counts_and_ties_equal_brute_force(counts, algorithm, size, **options):
    if algorithm == "bpe":
        options["end_of_word_suffix"] = "</w>"
    check_against_brute_force(algorithm, counts, size, **options)


@pytest.mark.parametrize("lines", [150, 1500])  # common symbols are ranked with an allowance
def test_likelihood_equals_brute_force_on_a_larger_corpus(lines):
    counts = dict(ctok.count_words(CORPUS[:lines], algorithm="wordpiece"))
    options = {"score": "likelihood", "min_frequency": 2, "max_token_length": 100}
    check_against_brute_force("wordpiece", counts, 300, **options)


@pytest.mark.parametrize("scale", [2**27, 2**60])
def test_scores_too_close_for_a_float_are_told_apart(scale):
    steps = []
    counts = {"ab": scale, "a": 1, "cd": scale + 1}  # 1 / (scale + 1) twice
    counts |= {"ef": scale - 1, "e": 1, "gh": scale + 2}
    train_all("wordpiece", counts, min_frequency=1, trace=steps.append)
    assert [step.token for step in steps] == ["ef", "ab", "cd", "gh"]
    assert [step.ties for step in steps] == [(), (("c", "##d"),), (), ()]


@pytest.mark.parametrize(
    ("size", "options"),
    [(1000, {}), (20_000, {}), (20_000, {"min_frequency": 7}), (600, {"special_tokens": ["<a>"]})],
)
def test_byte_level_bpe_equals_tokenizers(size, options, tmp_path):
    path = tmp_path / "corpus.txt"
    path.write_bytes("".join([*CORPUS, "a" * 301, "\n", "ab" * 100]).encode())
    reference = Tokenizer(models.BPE())
    reference.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    alphabet = pre_tokenizers.ByteLevel.alphabet()
    trainer = trainers.BpeTrainer(
        vocab_size=size, initial_alphabet=alphabet, show_progress=False, **options
    )
    reference.train([str(path)], trainer)
    tok = train_all("bpe", files=[path], vocab_size=size, **options)
    assert (tokens_of(tok), list(tok.spec.model.merges)) == model_of(reference)


def test_character_bpe_equals_tokenizers():
    reference = Tokenizer(models.BPE(unk_token="<unk>"))
    reference.pre_tokenizer = pre_tokenizers.Whitespace()
    like = ctok.Tokenizer(
        model=ctok.models.BPE(["<unk>"], unk_token="<unk>"),
        pre_tokenizer=ctok.pre_tokenizers.Whitespace(),
    )
    trainer = trainers.BpeTrainer(vocab_size=900, special_tokens=["<unk>"], show_progress=False)
    reference.train_from_iterator(CORPUS, trainer)
    tok = ctok.train("bpe", CORPUS, vocab_size=900, like=like)
    assert (tokens_of(tok), list(tok.spec.model.merges)) == model_of(reference)


def test_classic_bpe_equals_tokenizers_where_nothing_ties():
    rng = random.Random(0)
    counts = {"".join(rng.choices("abcd", k=4)): rng.randint(1, 3000) for _ in range(150)}
    steps = []
    train_all("bpe", counts, style="classic", trace=steps.append)
    untied = next(i for i, step in enumerate(steps) if step.ties)
    reference = Tokenizer(models.BPE())
    reference.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    trainer = trainers.BpeTrainer(end_of_word_suffix="</w>", show_progress=False)
    reference.train_from_iterator([f"{w} " * n for w, n in counts.items()], trainer)
    assert untied > 20
    assert [step[:2] for step in steps[:untied]] == model_of(reference)[1][:untied]


def test_textbook_bpe():
    steps = []
    tok = ctok.train("bpe", TEXTBOOK, vocab_size=15, end_of_word_symbol="_", trace=steps.append)
    assert [(step.token, step.count, step.ties) for step in steps] == [
        ("er", 9, (("r", "_"),)),
        ("er_", 9, ()),
        ("ew", 8, (("n", "e"),)),
    ]
    assert tok.tokenize("newer low") == ["n", "ew", "er_", "l", "o", "w", "_"]
    assert tok.decode(tok.encode("newer low")) == "newer low"


def test_likelihood_joins_rare_parts_before_frequent_ones():
    counts = {"soon": 30, "so": 200, "moon": 200, "jaggery": 2}

    def order(score):
        steps = []
        train_all("wordpiece", counts, min_frequency=1, score=score, trace=steps.append)
        return [step.token for step in steps if step.token in ("soon", "jaggery")]

    assert order("likelihood") == ["jaggery", "soon"]
    assert order("frequency") == ["soon", "jaggery"]


@pytest.mark.parametrize(("lines", "size"), [(4000, 700), (800, 800)])
def test_default_wordpiece_is_full_and_about_as_short_as_by_frequency(lines, size):
    corpus = make_corpus(lines)
    seen, unseen = corpus[:-500], "".join(corpus[-500:])
    default, frequency, unrestrained = (
        ctok.train("wordpiece", seen, vocab_size=size, **options)
        for options in ({}, {"score": "frequency"}, {"min_frequency": 1})
    )
    assert default.vocab_size == size
    assert default.vocab != frequency.vocab
    assert default.count(unseen) < 1.1 * frequency.count(unseen) < unrestrained.count(unseen)


def test_default_wordpiece_traces_only_the_run_that_it_keeps():
    steps = []
    tok = ctok.train("wordpiece", CORPUS, vocab_size=400, trace=steps.append)
    assert tokens_of(tok)[-len(steps) :] == [step.token for step in steps]
    assert ctok.train("wordpiece", CORPUS, vocab_size=400).vocab == tok.vocab


def test_pair_counts_pass_32_bits():
    steps = []
    ctok.train("bpe", {"ab": 2**31, "abc": 2**40, "cd": 5}, vocab_size=257, trace=steps.append)
    assert steps[0][:4] == ("a", "b", "ab", 2**31 + 2**40)


def test_counts_that_pass_64_bits_are_refused():
    with pytest.raises(OverflowError, match="scale the counts down"):
        ctok.train("bpe", {"aaaa": 2**63}, vocab_size=257)


@pytest.mark.parametrize("algorithm", ["bpe", "wordpiece", "unigram"])
def test_max_token_length_is_reached_and_not_passed(algorithm):
    tok = train_all(algorithm, CORPUS, vocab_size=500, max_token_length=3)
    learned = (t.removeprefix("##") for t in tokens_of(tok) if t[0] not in "<[")
    assert max(map(len, learned)) == 3


def test_text_that_spells_marks_or_reserved_tokens_makes_no_duplicate():
    like = ctok.Tokenizer(
        model=ctok.models.WordPiece(["[UNK]"]),
        pre_tokenizer=ctok.pre_tokenizers.WhitespaceSplit(),
    )
    counts = {"##a": 9, "ba": 5, "####": 4, "[UNK]": 3}
    tok = train_all("wordpiece", counts, like=like, score="frequency")
    assert len(set(tokens_of(tok))) == tok.vocab_size > 15


def test_one_endless_word_gives_tokens_within_the_limit():
    tok = train_all("bpe", ["é" * 300_000], vocab_size=400)
    assert max(map(len, tokens_of(tok))) <= 1000
    assert tok.count("é" * 256) == 1

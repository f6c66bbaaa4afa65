"""N-best lists, Unigram sampling and BPE dropout."""

import math
from collections import Counter
from functools import cache

import pyarrow
import pytest
import sentencepiece
import tokenizers
from hypothesis import given
from hypothesis import strategies as st

import ctok
from ctok import models, pre_tokenizers
from formats_cases import gpt2_ranks, rank_file, trained_model
from support import BERT, GPT2, PROSE, T5, hub_file, load, random_texts, real_texts

DRAWS = 6000


def unigram(scores, **parts):
    return ctok.Tokenizer(models.Unigram(list(scores), list(scores.values())), **parts)


def segmentations(text, scores):
    """Return every way to spell the text, as (score, tokens)."""
    if not text:
        return [(0.0, [])]
    return [
        (scores[piece] + score, [piece, *rest])
        for piece in scores
        if text.startswith(piece)
        for score, rest in segmentations(text[len(piece) :], scores)
    ]


def draws(tokenizer, text, alpha):
    batch = tokenizer.sample_batch([text] * DRAWS, alpha, seed=1, add_special_tokens=False)
    return Counter(map(tuple, batch.tolist()))


def assert_alike(ours, theirs):
    """Two samples of one distribution differ by over six deviations about once in 10^9 tries."""
    assert len(ours) > 3
    for outcome in ours.keys() | theirs.keys():
        a, b = ours[outcome], theirs[outcome]
        assert abs(a - b) <= 6 * math.sqrt(a + b), outcome


@pytest.fixture(scope="module")
def both(tmp_path_factory):
    """Load a SentencePiece model, T5's or a small one, in ctok and in its own library."""

    @cache
    def load_both(kind, **options):
        path = tmp_path_factory.mktemp("models") / "small.model"
        if kind == T5:
            path = hub_file(T5, "spiece.model")
        else:
            path.write_bytes(trained_model(kind, **options))
        return ctok.load(path), sentencepiece.SentencePieceProcessor(model_file=str(path))

    return load_both


# N-best


def test_nod_has_three_segmentations():
    chances = {"n": 0.2, "no": 0.3, "d": 0.25, "od": 0.15, "nod": 0.1}
    found = unigram({piece: math.log(p) for piece, p in chances.items()}).nbest("nod", 10)
    assert [each.tokens for each in found] == [["nod"], ["no", "d"], ["n", "od"]]
    assert [each.ids for each in found] == [[4], [1, 2], [0, 3]]
    assert [math.exp(each.log_prob) for each in found] == pytest.approx([0.1, 0.075, 0.03])


@given(
    st.dictionaries(st.text("abé", min_size=1, max_size=3), st.floats(-9, -1), min_size=1),
    st.lists(st.text("abé", min_size=1, max_size=4), max_size=3),
    st.integers(1, 40),
)
def test_nbest_equals_sorting_every_segmentation(scores, words, n):
    scores = dict.fromkeys("abé", -5.0) | scores
    tokenizer = unigram(scores, pre_tokenizer=pre_tokenizers.WhitespaceSplit())
    text = " ".join(words)
    every = {
        tuple(token for token in tokens if token != " "): score
        for score, tokens in segmentations(text, scores | {" ": 0})
    }
    found = tokenizer.nbest(text, n)
    assert found[0].ids == tokenizer.encode(text)
    assert len({tuple(each.tokens) for each in found}) == len(found)
    log_probs = [each.log_prob for each in found]
    assert log_probs == pytest.approx(sorted(every.values(), reverse=True)[:n])
    assert log_probs == pytest.approx([every[tuple(each.tokens)] for each in found])


def test_nbest_equals_sentencepiece(both):
    tokenizer, processor = both(T5)
    for text in ["unbelievable results", "Hello wörld, 日本 again", PROSE[0]]:
        found = tokenizer.nbest(text, 8)
        assert [each.ids for each in found] == processor.nbest_encode_as_ids(text, 8)
        assert [each.tokens for each in found] == processor.nbest_encode_as_pieces(text, 8)
    best = tokenizer.nbest("unbelievable results", 2)[1]
    assert best.log_prob == pytest.approx(sum(map(processor.get_score, best.ids)))


def test_the_first_of_nbest_is_the_encoding(both):
    for tokenizer in load(T5), both(T5)[0], both("unigram", byte_fallback=True)[0]:
        for text in [*random_texts(200), *real_texts()[-2:]]:
            found = tokenizer.nbest(text, 3)
            assert found[0].ids == tokenizer.encode(text)
            assert found == sorted(found, key=lambda each: -each.log_prob)
        assert tokenizer.nbest("a ☃☃ b", 1, add_special_tokens=False)[0].tokens == (
            tokenizer.tokenize("a ☃☃ b")
        )


def test_a_piece_crossed_as_unknown_is_another_segmentation():
    tokenizer = ctok.Tokenizer(models.Unigram(["<unk>", "ab"], [0, -1], unk_id=0))
    assert [each.ids for each in tokenizer.nbest("ab", 5)] == [[1], [0]]


# Sampling


@pytest.mark.parametrize("alpha", [0, 0.3, 1])
def test_unigram_draws_in_proportion_to_probability(alpha):
    scores = {"a": -1.0, "é": -2.0, "aé": -2.5, "éa": -1.5, "aéa": -5.0, "ab": -1.0, "éab": -3.0}
    tokenizer, text = unigram(scores), "aéaéab"
    weights = {
        tuple(map(tokenizer.token_to_id, tokens)): math.exp(alpha * score)
        for score, tokens in segmentations(text, scores)
    }
    seen = draws(tokenizer, text, alpha)
    assert seen.keys() == weights.keys()
    for ids, weight in weights.items():
        expected = DRAWS * weight / sum(weights.values())
        assert abs(seen[ids] - expected) < 4 * math.sqrt(expected)


@pytest.mark.parametrize(
    ("kind", "text", "alpha"), [(T5, "the tokens 日", 0.2), ("bpe", "token merge 日☃", 0.25)]
)
def test_sampling_is_distributed_like_sentencepiece(both, kind, text, alpha):
    tokenizer, processor = both(kind)
    theirs = processor.encode([text] * DRAWS, enable_sampling=True, alpha=alpha, nbest_size=-1)
    assert_alike(draws(tokenizer, text, alpha), Counter(map(tuple, theirs)))


@pytest.mark.parametrize("alpha", [0.1, 0.5])
def test_dropout_is_distributed_like_tokenizers(alpha):
    theirs = tokenizers.Tokenizer.from_file(hub_file(GPT2))
    theirs.model.dropout = alpha
    counts = Counter(tuple(each.ids) for each in theirs.encode_batch([" tokenizing"] * DRAWS))
    assert_alike(draws(load(GPT2), " tokenizing", alpha), counts)


def test_dropout_splits_the_whole_words_of_a_rank_file(tmp_path):
    (path := tmp_path / "small.tiktoken").write_bytes(rank_file(gpt2_ranks(2000)))
    tokenizer = ctok.load(path, pattern=r" ?\S+|\s+")
    assert tokenizer.sample(" the", 0) == tokenizer.encode(" the") == [262]
    assert len(tokenizer.sample(" the", 1)) == 4
    assert len(draws(tokenizer, " the", 0.3)) > 4


def test_samples_spell_the_text_and_no_dropout_is_the_encoding(both):
    small = [both("bpe")[0], both("bpe", byte_fallback=True)[0]]
    texts = [*random_texts(100), *real_texts()[-3:]]
    for tokenizer in load(GPT2), *small:
        assert tokenizer.sample_batch(texts, 0).tolist() == tokenizer.encode_batch(texts).tolist()
    for tokenizer in load(GPT2), load(T5), both(T5)[0], *small:
        sampled = tokenizer.sample_batch(texts, 0.2, seed=0).tolist()
        encoded = tokenizer.encode_batch(texts).tolist()
        assert sampled != encoded
        assert tokenizer.decode_batch(sampled) == tokenizer.decode_batch(encoded)


@pytest.mark.parametrize("model", [GPT2, T5])
def test_a_seed_fixes_the_result_on_any_number_of_threads(model):
    tokenizer, texts = load(model), [*real_texts(), "", *real_texts()]
    rows = tokenizer.sample_batch(texts, 0.2, 7, threads=1).tolist()
    assert tokenizer.sample_batch(iter(texts), 0.2, 7, threads=5).tolist() == rows
    assert tokenizer.sample(texts[0], 0.2, 7) == rows[0]
    assert tokenizer.sample(texts[-1], 0.2, 8) != tokenizer.sample(texts[-1], 0.2, 7)
    assert tokenizer.sample(texts[-1]) != tokenizer.sample(texts[-1])
    assert rows[-1] != rows[len(real_texts()) - 1]
    assert len(tokenizer.sample_batch([])) == 0


def test_arrow_is_sampled_like_a_list():
    tokenizer, texts = load(T5), [*PROSE, " ".join(PROSE * 30)]
    rows = tokenizer.sample_batch(pyarrow.array([*texts, None]), seed=3).tolist()
    assert rows == [*tokenizer.sample_batch(texts, seed=3).tolist(), None]
    with pytest.raises(ValueError, match="character 2 of text 1"):
        tokenizer.sample_batch(pyarrow.array(["a", "b </s>"]), special="error")


def test_special_tokens_follow_the_call():
    tokenizer, text = load(T5), "a </s> b"
    for call in (
        lambda **options: tokenizer.sample(text, seed=0, **options),
        lambda **options: tokenizer.nbest(text, 3, **options)[-1].ids,
    ):
        assert call().count(1) == 2
        assert call(add_special_tokens=False).count(1) == 1
        assert 1 not in call(add_special_tokens=False, special="text")
        with pytest.raises(ValueError, match="'</s>' at character 2"):
            call(special="error")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: load(BERT).sample("a"), "Unigram or BPE model, and this one is WordPiece"),
        (lambda: load(GPT2).nbest("a", 2), "Unigram model, and this one is BPE"),
        (lambda: load(GPT2).sample("a", 1.5), "from 0 to 1"),
        (lambda: load(T5).sample("a", math.nan), "alpha is nan"),
        (lambda: load(T5).nbest("a", 0), "from 1 to 10,000"),
        (lambda: unigram({"a": -1}).sample("ab"), "'b' .* is not in the vocabulary"),
        (lambda: unigram({"a": -1}).nbest("ab", 2), "'b' .* is not in the vocabulary"),
    ],
)
def test_errors(call, message):
    with pytest.raises(ValueError, match=message):
        call()

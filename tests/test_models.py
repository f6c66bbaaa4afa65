"""Each model beside a short plain-Python version of its algorithm."""

import math
import random
from functools import partial
from itertools import pairwise, product

import pytest

import ctok
from ctok import models, pre_tokenizers
from ctok.spec.part import BYTE_ALPHABET

ALPHABETS = ["ab", "abcde", "aé中😀"]
# Around the sizes where a key leaves its cache entry, BPE takes its queue, and Unigram the heap.
LENGTHS = [*range(1, 36), 63, 64, 65, 254, 255, 256, 257, 600]
pytestmark = [
    pytest.mark.parametrize("seed", range(4)),
    pytest.mark.parametrize("letters", ALPHABETS),
]


def plain_bpe(word, rank_of):
    symbols = list(word)
    while ranked := [
        (rank, at)
        for at, pair in enumerate(pairwise(symbols))
        if (rank := rank_of(pair)) is not None
    ]:
        _, at = min(ranked)
        symbols[at : at + 2] = [symbols[at] + symbols[at + 1]]
    return symbols


def plain_wordpiece(word, vocab, most_characters):
    tokens, start = [], 0
    while start < len(word):
        ends = range(len(word), start, -1)
        prefix = "##" if start else ""
        end = next((end for end in ends if prefix + word[start:end] in vocab), None)
        if end is None or len(word) > most_characters:
            return ["[UNK]"]
        tokens.append(prefix + word[start:end])
        start = end
    return tokens


def plain_unigram(word, scores):
    best = [(0, [])]
    for end in range(1, len(word) + 1):
        paths = [
            (best[start][0] + scores.get(word[start:end], -math.inf), start) for start in range(end)
        ]
        score, start = max(paths, key=lambda path: path[0])  # the first of equals
        best.append((score, [*best[start][1], word[start:end]]))
    return best[-1][1]


def random_merges(alphabet, chance):
    tokens, merges = list(alphabet), {}
    for _ in range(60):
        left, right = (chance.choice(tokens[: chance.randint(2, len(tokens))]) for _ in range(2))
        merges[left, right] = None
        if left + right not in tokens:
            tokens.append(left + right)
    return tokens, chance.sample(list(merges), len(merges))


def random_words(letters, chance):
    return ["".join(chance.choices(letters, k=length)) for length in LENGTHS] + [letters[0] * 99]


def spelled(text):
    return "".join(BYTE_ALPHABET[byte] for byte in text.encode())


def assert_segments(model, words, segment, *last_stages):
    """Try the words alone, and as the words of one text."""
    split = pre_tokenizers.Sequence([pre_tokenizers.WhitespaceSplit(), *last_stages])
    expected = [[model.vocab[token] for token in segment(word)] for word in words]
    whole = ctok.Tokenizer(model, pre_tokenizer=pre_tokenizers.Sequence(last_stages))
    assert [whole.encode(word) for word in words] == expected
    together = ctok.Tokenizer(model, pre_tokenizer=split).encode(" ".join(words))
    assert together == [token for ids in expected for token in ids]


def test_bpe(letters, seed):
    chance = random.Random(seed)
    tokens, merges = random_merges(letters, chance)
    ranks = {pair: rank for rank, pair in enumerate(merges)}
    words = random_words(letters, chance)
    assert_segments(models.BPE(tokens, merges), words, lambda word: plain_bpe(word, ranks.get))


def test_byte_level_bpe_by_merges_and_by_ranks(letters, seed):
    chance = random.Random(seed)
    tokens, merges = random_merges(dict.fromkeys(spelled(letters)), chance)
    ranks = {pair: rank for rank, pair in enumerate(merges)}
    ids = {token: number for number, token in enumerate(tokens)}
    words = random_words(letters, chance)[:-5]
    to_bytes = pre_tokenizers.ByteLevel(use_regex=False)

    def by_merges(word):
        return plain_bpe(spelled(word), ranks.get)

    def by_ranks(word):
        word = spelled(word)
        return [word] if word in ids else plain_bpe(word, lambda pair: ids.get("".join(pair)))

    assert_segments(models.BPE(tokens, merges), words, by_merges, to_bytes)
    assert_segments(models.RankedBPE(tokens), words, by_ranks, to_bytes)


def test_byte_level_bpe_whose_characters_mostly_merge_first(letters, seed):
    chance = random.Random(seed)
    letters += "ая語のは"
    to_bytes = pre_tokenizers.ByteLevel(use_regex=False)
    for across, early in product([0, 2, 8], [0, 4, 30]):
        inner = []
        for first, *others in map(spelled, letters):
            if len(others) > 1 and chance.random() < 0.5:
                inner.append(tuple(others[:2]))
                others[:2] = ["".join(others[:2])]
            inner += [(first + "".join(others[:at]), part) for at, part in enumerate(others)]
        _, outer = random_merges(list(map(spelled, letters)), chance)
        merges, parts = inner + outer, [part for pair in inner for part in pair]
        # Some merges cross a character's edge, and some come before their parts are made.
        strays = [tuple(chance.choices(parts, k=2)) for _ in range(across)] + outer[:early]
        for stray in strays:
            merges.insert(chance.randrange(len(inner)), stray)
        ranks = {pair: rank for rank, pair in enumerate(dict.fromkeys(merges))}
        tokens = dict.fromkeys([*BYTE_ALPHABET, *map("".join, ranks)])
        words = ["".join(chance.choices(letters, k=chance.randint(1, 14))) for _ in range(60)]
        segment = partial(plain_bpe, rank_of=ranks.get)
        model = models.BPE(list(tokens), list(ranks))
        assert_segments(model, words, lambda word, plain=segment: plain(spelled(word)), to_bytes)


def test_the_neighbours_of_a_byte_without_a_token_merge(letters, seed):
    chance = random.Random(seed)
    letters += "ÿ語"
    alphabet = list(dict.fromkeys(spelled(letters)))
    to_bytes = pre_tokenizers.ByteLevel(use_regex=False)
    for missing in alphabet:
        tokens, merges = random_merges([byte for byte in alphabet if byte != missing], chance)
        ranks = {pair: rank for rank, pair in enumerate(merges)}
        words = ["".join(chance.choices(letters, k=chance.randint(3, 14))) for _ in range(60)]
        segments = {w: plain_bpe(spelled(w).replace(missing, ""), ranks.get) for w in words}
        assert_segments(models.BPE(tokens, merges), words, segments.get, to_bytes)


def test_a_long_word_is_looked_up_whole_even_if_no_merge_leads_to_it(letters, seed):
    word = "".join(random.Random(seed).choices(letters, k=20))
    model = models.BPE([*BYTE_ALPHABET, spelled(word)], [], ignore_merges=True)
    to_bytes = pre_tokenizers.ByteLevel(use_regex=False)
    segments = {word: [spelled(word)], word * 2: spelled(word * 2)}
    assert_segments(model, list(segments), segments.get, to_bytes)


def test_wordpiece(letters, seed):
    chance = random.Random(seed)
    tokens, _ = random_merges(letters, chance)
    spellings = [prefix + token for token in tokens for prefix in ("", "##")]
    vocab = ["[UNK]", *(token for token in spellings if chance.random() < 1 - seed / 20)]
    model = models.WordPiece(vocab, max_input_chars_per_word=256)
    words = random_words(letters, chance)
    assert_segments(model, words, lambda word: plain_wordpiece(word, set(vocab), 256))


def test_unigram(letters, seed):
    chance = random.Random(seed)
    tokens, _ = random_merges(letters, chance)
    scores = {token: round(-1 - 4 * chance.random(), seed) for token in tokens}
    model = models.Unigram(tokens, list(scores.values()))
    words = random_words(letters, chance)[:-2]
    assert_segments(model, words, lambda word: plain_unigram(word, scores))

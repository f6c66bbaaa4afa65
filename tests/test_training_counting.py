"""Counting words: every kind of input, against tokenizers' own normalizing and splitting."""

import pickle
import random
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from tokenizers import Tokenizer

import ctok
from ctok.spec.part import BYTE_ALPHABET
from ctok_core.training.words import WordCounts
from support import BERT, GPT2, T5, hub_file, load
from training_cases import CORPUS, HARD_TEXTS

UNSPELL = {ord(letter): byte for byte, letter in enumerate(BYTE_ALPHABET)}


@pytest.mark.parametrize(
    ("name", "algorithm"),
    [
        (GPT2, "bpe"),
        (BERT, "wordpiece"),
        (T5, "unigram"),
    ],
)
def test_words_are_those_of_tokenizers(name, algorithm):
    path = hub_file(name)
    reference = Tokenizer.from_file(path)
    texts = [*CORPUS, *HARD_TEXTS, "".join(CORPUS)]
    expected = Counter()
    for text in texts:
        normal = reference.normalizer.normalize_str(text) if reference.normalizer else text
        expected.update(word for word, _ in reference.pre_tokenizer.pre_tokenize_str(normal))
    if algorithm == "bpe":
        expected = {w.translate(UNSPELL).encode("latin-1").decode(): n for w, n in expected.items()}
    like = load(name)
    for source in texts, Counter(texts):
        assert dict(ctok.count_words(source, algorithm=algorithm, like=like)) == expected


@pytest.mark.parametrize("threads", [1, 3])
def test_more_distinct_words_than_the_tables_hold(threads, tmp_path):
    rng = random.Random(0)
    words = [f" {int(10 ** rng.uniform(0, 18))}" for _ in range(250_000)]
    lines = ["".join(words[i : i + 7]) + "\n" for i in range(0, len(words), 7)]
    (tmp_path / "a").write_bytes("".join(lines).encode())
    counted = ctok.count_words(files=tmp_path / "a", threads=threads)
    assert dict(counted) == Counter(words) + Counter({"\n": len(lines)})


def test_each_line_of_a_file_is_a_text(tmp_path):
    lines = ["one  \n", "\n", " two\r\n", "ab " * 500_000 + "\n", *CORPUS, "no newline"]
    (tmp_path / "a").write_bytes("".join(lines).encode("utf-8-sig"))
    (tmp_path / "empty").touch()
    files = [tmp_path / "a", tmp_path / "empty", str(tmp_path / "a")]
    for algorithm in "bpe", "unigram":
        expected = ctok.count_words(iter(lines * 2), algorithm=algorithm)
        assert ctok.count_words(files=files, algorithm=algorithm, threads=2) == expected
    assert expected["ab"] + expected[" ab"] == 1_000_000


def test_invalid_utf8_is_named_by_file_and_line(tmp_path):
    (tmp_path / "latin.txt").write_bytes(b"fine\n" * 300_000 + b"caf\xe9\n")
    with pytest.raises(ValueError, match=r"latin\.txt, line 300001: byte 0xE9"):
        ctok.count_words(files=[tmp_path / "latin.txt"], threads=2)


def test_special_tokens_are_not_counted():
    assert ctok.count_words(["a<|end|>b"], special_tokens=["<|end|>"]) == {"a": 1, "b": 1}


def test_sentencepiece_styles_keep_letters_digits_and_punctuation_apart():
    text = ["South Africa,  1994!\n"]
    rest = {",": 1, "▁": 1, "▁1994": 1, "!": 1, "\n": 1}
    assert ctok.count_words(text, style="sentencepiece") == {"▁South": 1, "▁Africa": 1, **rest}
    spanning = ctok.count_words(text, style="sentencepiece", span_spaces=True)
    assert spanning == {"▁South▁Africa": 1, **rest}


def test_shares_add_up_and_train_like_the_whole():
    shares = [pickle.loads(pickle.dumps(ctok.count_words(CORPUS[i::3]))) for i in range(3)]
    assert sum(shares) == ctok.count_words(CORPUS)
    whole = ctok.train("bpe", CORPUS, vocab_size=500)
    assert ctok.train("bpe", sum(shares), vocab_size=500).spec == whole.spec


def test_counts_for_another_pipeline_are_refused():
    counted = pickle.loads(pickle.dumps(ctok.count_words(["a b"])))
    with pytest.raises(ValueError, match="another pipeline"):
        ctok.train("unigram", counted)
    with pytest.raises(ValueError, match="different options"):
        counted + ctok.count_words(["a b"], algorithm="word")


@settings(max_examples=60)
@given(*[st.dictionaries(st.text("ab\0é🙂", min_size=1), st.integers(1, 2**62), max_size=80)] * 2)
def test_word_counts_act_as_a_sorted_counter(first, second):
    total = WordCounts(first) + WordCounts(second)
    assert list(total.items()) == sorted((Counter(first) + Counter(second)).items())
    assert "c" not in total
    assert total.get(1) is None


def test_word_counts_refuse_to_wrap():
    with pytest.raises(OverflowError, match="scale the counts down"):
        WordCounts({"a": 2**63}) + WordCounts({"a": 2**63})

from collections import deque
from types import MappingProxyType

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ctok import encode_chars, wordpiece_tokenize
from support import BERT, real_texts, reference

CONTAINERS = [
    list,
    tuple,
    deque,
    set,
    frozenset,
    dict.fromkeys,
    lambda tokens: dict.fromkeys(tokens).keys(),
    lambda tokens: MappingProxyType(dict.fromkeys(tokens)),
]


def plain_wordpiece(word, vocab, prefix=""):
    if not word:
        return []
    ends = [end for end in range(1, len(word) + 1) if prefix + word[:end] in vocab]
    rest = plain_wordpiece(word[ends[-1] :], vocab, "##") if ends else None
    return None if rest is None else [prefix + word[: ends[-1]], *rest]


@pytest.mark.parametrize("container", CONTAINERS)
@pytest.mark.parametrize(
    ("word", "vocab", "expected"),
    [
        ("unaffable", ["un", "##aff", "##able"], ["un", "##aff", "##able"]),
        ("hello", ["hello"], ["hello"]),
        ("xyz", ["abc"], ["?"]),
        ("Hello", ["hello"], ["?"]),
        ("abc", ["a", "ab", "##bc"], ["?"]),  # Greedy matching never goes back.
        ("", [], []),
        ("a", [], ["?"]),
        ("a", ["", "##"], ["?"]),
        ("a\ud800", ["a", "##\ufffd"], ["a", "##\ufffd"]),
        ("a\ud800", ["a", "##\ud800", "##\ufffd"], ["a", "##\ufffd"]),
    ],
)
def test_wordpiece_examples(container, word, vocab, expected):
    assert wordpiece_tokenize(word, container(vocab), "?") == expected


LETTERS = "ab#é日😀\0"
tokens = st.builds(str.__add__, st.sampled_from(["", "##"]), st.text(LETTERS, max_size=3))


@given(st.text(LETTERS, max_size=40), st.lists(tokens), st.booleans())
def test_wordpiece_equals_the_plain_algorithm(word, vocab, complete):
    if complete:
        vocab = [*vocab, *LETTERS, *("##" + letter for letter in LETTERS)]
    expected = plain_wordpiece(word, vocab)
    for container in CONTAINERS:
        assert wordpiece_tokenize(word, container(vocab), "?") == (
            ["?"] if expected is None else expected
        )


@pytest.mark.parametrize("container", [list, set])
def test_wordpiece_equals_bert(container):
    vocab, model = container(reference(BERT).get_vocab()), reference(BERT).model
    for word in {word for text in real_texts() for word in text.split() if len(word) <= 100}:
        expected = [token.value for token in model.tokenize(word)]
        assert wordpiece_tokenize(word, vocab, "[UNK]") == expected


@pytest.mark.parametrize("container", [list, set])
def test_words_and_tokens_may_be_long(container):
    vocab = container(["a", "##a", "##aa"])
    assert wordpiece_tokenize("a" * 1_000_001, vocab, "?") == ["a"] + ["##aa"] * 500_000
    assert wordpiece_tokenize("a" * 1_000_000 + "b", vocab, "?") == ["?"]
    long = "é" * 10_000
    assert wordpiece_tokenize(long + "a", container([long, "##a"]), "?") == [long, "##a"]


@pytest.mark.parametrize("word", ["ab", "ab" * 100])
def test_a_changed_vocabulary_is_noticed(word):
    def check(vocab):
        assert wordpiece_tokenize(word, vocab, "?") == (plain_wordpiece(word, vocab) or ["?"])

    as_list, as_set = ["a", "##a", "##b", "x"], {"a", "##a", "##b", "x"}
    for token in ["ab", "y", "##ab", "##ba", "ab"]:
        as_set.remove(as_list[-1])
        as_set.add(token)
        as_list[-1] = token
        check(as_list)
        check(as_set)
    while as_list:
        as_set.remove(as_list.pop())
        check(as_list)
        check(as_set)


@pytest.mark.parametrize(
    ("text", "vocabulary", "expected"),
    [
        ("hi ho", [" ", "h", "i"], [2, 3, 1, 2, 0]),
        ("a🙂 a", ["a", " "], [1, 0, 2, 1]),
        ("A", ["a"], [0]),
        ("", [], []),
        ("ab", ["<pad>", "", "b", "b"], [0, 3]),
        ("\ud83d\ude42\ufffd", ["🙂", "\ud83d", "\ude42"], [2, 3, 0]),
        ("本日", "日本", [2, 1]),
    ],
)
def test_character_examples(text, vocabulary, expected):
    assert encode_chars(text, vocabulary) == expected


@given(st.lists(st.characters()), st.text())
def test_characters_equal_the_plain_algorithm(vocabulary, text):
    text += "".join(reversed(vocabulary))
    for _ in range(2):
        expected = [vocabulary.index(each) + 1 if each in vocabulary else 0 for each in text]
        assert encode_chars(text, vocabulary) == expected
        vocabulary.reverse()


def test_strict_names_the_first_unknown_character():
    assert encode_chars("aa", ["a"], strict=True) == [1, 1]
    with pytest.raises(ValueError, match=r"'🙂' \(U\+1F642\) at position 1"):
        encode_chars("a🙂b", ["a"], strict=True)


@pytest.mark.parametrize(
    ("function", "arguments", "cause"),
    [
        (wordpiece_tokenize, (b"a", ["a"], "?"), "word is bytes"),
        (wordpiece_tokenize, ("a", "vocab.txt", "?"), "one str"),
        (wordpiece_tokenize, ("a", ["a", 1], "?"), "item 1 of the vocabulary is int"),
        (encode_chars, (None, ["a"]), "text is NoneType"),
        (encode_chars, ("a", {"a"}), "is a set"),
        (encode_chars, ("a", {"a": 7}), "is a dict"),
        (encode_chars, ("a", [b"a"]), "item 0 of the vocabulary is bytes"),
    ],
)
def test_wrong_types_are_named(function, arguments, cause):
    with pytest.raises(TypeError, match=cause):
        function(*arguments)

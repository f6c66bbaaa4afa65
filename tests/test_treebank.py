import itertools
import random
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from nltk.tokenize import NLTKWordTokenizer, TreebankWordTokenizer

from ctok import treebank
from ctok.segmentation import sentences
from ctok.treebank import rules

nltk_classic = TreebankWordTokenizer().tokenize
nltk_extended = NLTKWordTokenizer().tokenize

# Everything that a rule names, and characters on which regex engines or case mappings disagree.
WORDS = """
    a Bob unremarkable 1 23 x s S m d D n N t T ll LL Ll re ve n't N'T 's 'S 'll 'VE 'tis 'twas
    'Tİſ is was can not cannot CANNOT gimme gımme gonna gotta lemme wanna more 'n more'n d'ye ye
    '' `` ... --
"""
FRAGMENTS = [
    *".,:'\"`()[]{}<>;@#$%&?!*-/_=«“‘„»”’‒–—―…",
    *"\n\t\r\x1c\xa0\u2028\u0301\u200d²٣ıİſßé中😀\0\ud800",
    *WORDS.split(),
]


def random_texts(count):
    """Short texts, each from a few fragments, so that rare neighbours meet often."""
    generator = random.Random(0)
    for _ in range(count):
        fragments = [*generator.sample(FRAGMENTS, 6), *generator.sample(".'\", ", 2), " "]
        yield "".join(generator.choices(fragments, k=generator.randint(0, 12)))


def assert_equals_nltk(text, **options):
    assert treebank.tokenize(text, **options) == nltk_classic(text, **options), ascii(text)
    assert treebank.word_tokenize(text, True, **options) == nltk_extended(text, **options), ascii(
        text
    )


def assert_spans_cover(text, tokens, spans):
    for token, (start, end) in zip(tokens, spans, strict=True):
        assert text[start:end] == token or (
            token in ("``", "''") and text[start:end] in ('"', "''")
        )
    assert all(left[1] <= right[0] for left, right in itertools.pairwise(spans))
    assert "".join(text[start:end] for start, end in spans) == "".join(text.split())


@pytest.mark.parametrize(
    ("text", "classic", "extended"),
    [
        ("I'm sure it doesn't.", "I 'm sure it does n't .", None),
        ("a San Francisco-based firm, too", "a San Francisco-based firm , too", None),
        ("$1,000 at 3:30", "$ 1,000 at 3:30", None),
        ("CANNOT, d'ye see?", "CAN NOT , d 'ye see ?", None),
        ("say \"hi\" or ''hi''", "say `` hi '' or `` hi ''", None),
        ("a,,b", "a , ,b", None),
        ("“a” a*b c—d it’s", "“a” a*b c—d it’s", "“ a ” a * b c — d it ’ s"),
        ("a.. b....", "a.. b ... .", "a .. b ...."),
        ("'hello' 'tis", "'hello ' 't is", "' hello ' ' tis"),
        ("it's\there", "it's here", "it 's here"),
        ("(a b. )", "( a b. )", "( a b . )"),
        (" \n", "", None),
    ],
)
def test_the_two_conventions(text, classic, extended):
    assert treebank.tokenize(text) == classic.split()
    assert treebank.word_tokenize(text, preserve_line=True) == (extended or classic).split()


def test_equals_nltk_on_dense_punctuation():
    for text in random_texts(8000):
        assert_equals_nltk(text)


def test_equals_nltk_with_each_fragment_in_each_place():
    for fragment, frame in itertools.product(
        FRAGMENTS,
        ["ab{}cd ef", "ab,{} ef", 'ab{}"cd" ef', "it's{}ab", "wanna{}ab", "ab.{}", "{}n't"],
    ):
        assert_equals_nltk(frame.format(fragment))


@settings(max_examples=200, derandomize=True, deadline=None)
@given(st.lists(st.text(max_size=4) | st.sampled_from([*FRAGMENTS, " "])).map("".join))
def test_equals_nltk_on_any_text(text):
    assert_equals_nltk(text)


def test_equals_nltk_on_prose():
    assert_equals_nltk((Path(__file__).parents[1] / "LICENSE").read_text(encoding="utf-8"))


def test_bracket_escapes():
    assert treebank.tokenize("f(x)", convert_parentheses=True) == ["f", "-LRB-", "x", "-RRB-"]
    assert_equals_nltk("(a) [b]--{c} <d> -LRB-.)", convert_parentheses=True)


@pytest.mark.parametrize("table", [rules.CLASSIC, rules.EXTENDED], ids=["classic", "extended"])
def test_every_rule_is_needed(table):
    texts = [
        "\"`a ``b \"c\" a,b a...b a;b a's' (a)--b “a”*b it's\tb 'c don't",
        "cannot wanna ;'tis",
    ]
    texts += [" 'twas x*'tis cannot'twas a```b gonna'tis end."]
    for rule in table:
        others = [other for other in table if other is not rule]
        assert any(rules.apply(others, text) != rules.apply(table, text) for text in texts), (
            rule.name
        )


def test_word_tokenize_splits_each_sentence():
    text = 'Dr. Lee left the U.S. on Monday. "Why?" she asked.\n\n“Stop.” Go on.'
    expected = [token for sentence in sentences(text) for token in nltk_extended(sentence)]
    assert treebank.word_tokenize(text) == expected
    assert expected[:8] == ["Dr.", "Lee", "left", "the", "U.S.", "on", "Monday", "."]
    assert treebank.word_tokenize("Ask Hptm. Roth", abbreviations=["Hptm"])[1] == "Hptm."
    assert treebank.word_spans("Ask Hptm. Roth", abbreviations=["Hptm"])[1] == (4, 9)


def test_spans_of_mixed_quotes():
    text = "''Run,'' she said \"now\""
    found = [text[start:end] for start, end in treebank.spans(text)]
    assert found == ["''", "Run", ",", "''", "she", "said", '"', "now", '"']


def test_spans_cover_the_text():
    for text in random_texts(3000):
        assert_spans_cover(text, treebank.tokenize(text), treebank.spans(text))
        for preserve_line in (False, True):
            tokens = treebank.word_tokenize(text, preserve_line)
            assert_spans_cover(text, tokens, treebank.word_spans(text, preserve_line))


@pytest.mark.parametrize("unit", [".", ". ", "'", '"', "a,", "a-", " ", ") ", "n't", "中，"])
def test_long_repetitions(unit):
    assert_equals_nltk("It ends." + unit * 5000)
    assert_equals_nltk("It ends." + unit * 5000 + " here")


def test_threads_agree_while_remembered_shapes_are_dropped():
    texts = ["a" + "".join(marks) + " b" for marks in itertools.product("=+/(;!", repeat=5)]
    texts += [text + "." + mark for text in texts[:1000] for mark in ")]"]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(treebank.tokenize, texts)) == list(map(nltk_classic, texts))


@pytest.mark.parametrize(
    "text",
    [
        "I'm sure they can't, and WON'T, pay $3.88 (or 5%).",
        'She said, "It cannot be--I\'m gonna go!" Then she left...',
        "The dogs' bowls are 'empty' again; see http://example.com: why?",
        "He said “it’s fine”—no, «très bien».",
        "",
    ],
)
def test_detokenize_restores_ordinary_text(text):
    assert treebank.detokenize(treebank.tokenize(text)) == text
    escaped = treebank.word_tokenize(text, convert_parentheses=True)
    assert treebank.detokenize(escaped, convert_parentheses=True) == text


def test_a_subclass_of_str_is_text():
    assert treebank.tokenize(np.str_("can't")) == ["ca", "n't"]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: treebank.tokenize(b"a"), "must be a str, not bytes"),
        (lambda: treebank.word_tokenize(None), "must be a str, not NoneType"),
        (lambda: treebank.word_tokenize("a", "english"), "omit the language"),
        (lambda: treebank.detokenize("a b"), "not one str"),
        (lambda: treebank.detokenize([1]), "must be a str, not int"),
    ],
)
def test_wrong_types_are_named(call, message):
    with pytest.raises(TypeError, match=message):
        call()

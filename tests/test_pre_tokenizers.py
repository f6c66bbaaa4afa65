"""Pieces and offsets of every pre-tokenizer, against tokenizers."""

from typing import get_args

import msgspec
import pytest
import tokenizers
from hypothesis import given, settings
from hypothesis import strategies as st

from ctok.compile.pre_tokenizers import compile_pre_tokenizer
from ctok.compile.steps import Opaque, Splits
from ctok.spec import pre_tokenizers as spec
from ctok.spec.part import Regex
from ctok_core.stages.chain import Chain

BEHAVIORS = get_args(spec.Behavior)
PATTERNS = ["-", "--", ".", "", Regex(r"\s+"), Regex(r"\w|-"), Regex("-*"), Regex(r"\b")]
FLAGS = (False, True)
SPLITS = [spec.Split(p, b, invert) for p in PATTERNS for b in BEHAVIORS for invert in FLAGS]
OTHERS = [
    *(spec.ByteLevel(prefix, use_regex=use_regex) for prefix in FLAGS for use_regex in FLAGS),
    *(spec.Metaspace("▁", s, split) for s in ("always", "first", "never") for split in FLAGS),
    spec.Metaspace("-"),
    spec.Metaspace(" "),
    *map(spec.Punctuation, BEHAVIORS),
    *map(spec.Digits, FLAGS),
    *map(spec.FixedLength, (1, 3, 10**12)),
    spec.CharDelimiterSplit("é"),
    spec.Whitespace(),
    spec.WhitespaceSplit(),
    spec.BertPreTokenizer(),
    spec.UnicodeScripts(),
]
texts = st.text("ab  --.▁'s1²\n\t\u3000é\u0301\u200dж中あー😀\U0001e900\U00030000", max_size=14)


def as_json(part):
    if isinstance(part, spec.Sequence):
        return {"type": "Sequence", "pretokenizers": list(map(as_json, part.pretokenizers))}
    fields = msgspec.to_builtins(part)
    if isinstance(part, spec.Split):
        is_literal = isinstance(part.pattern, str)
        fields["pattern"] = (
            {"String": part.pattern} if is_literal else {"Regex": part.pattern.pattern}
        )
    return fields


def assert_same_pieces(part, texts):
    model = {"type": "BPE", "vocab": {}, "merges": []}
    file = msgspec.json.encode({"model": model, "pre_tokenizer": as_json(part)})
    reference = tokenizers.Tokenizer.from_buffer(file).pre_tokenizer
    chain = Chain(step.stage for step in compile_pre_tokenizer(part))
    for text in texts:
        ours = [(piece, (start, end)) for piece, start, end, _ in chain.pieces(text)]
        assert ours == (reference.pre_tokenize_str(text) if text else []), part


@pytest.mark.parametrize("parts", [SPLITS, OTHERS], ids=["Split", "others"])
@settings(max_examples=12, derandomize=True, deadline=None)
@given(st.lists(texts, min_size=10, max_size=10))
def test_each_pre_tokenizer(parts, samples):
    for part in parts:
        assert_same_pieces(part, [*samples, "a--b-", "-a b", " a-" * 100])


@settings(max_examples=300, derandomize=True, deadline=None)
@given(
    st.lists(st.sampled_from(OTHERS) | st.sampled_from(SPLITS), max_size=4),
    st.lists(texts, min_size=4, max_size=4),
)
def test_sequences(parts, samples):
    assert_same_pieces(spec.Sequence(parts), samples)


@pytest.mark.parametrize(
    "part",
    [spec.Whitespace(), spec.BertPreTokenizer(), spec.Digits(True), spec.UnicodeScripts()],
    ids=lambda part: type(part).__name__,
)
def test_every_code_point(part):
    everything = "".join(map(chr, [*range(0xD800), *range(0xE000, 0x110000)]))
    # Short texts keep a failure readable.
    starts = range(0, len(everything), 500)
    assert_same_pieces(part, ("a" + everything[start : start + 500] for start in starts))


def test_effects_say_whether_the_split_is_known():
    (step,) = compile_pre_tokenizer(spec.Split(Regex("a+"), "Contiguous", True))
    (effect,) = step.effects
    assert isinstance(effect, Splits)
    assert (effect.behavior, effect.invert) == ("Contiguous", True)
    classes, moves, accepts, _ = effect.automaton
    a, other = classes[ord("a")], classes[ord("b")]
    assert moves[:, a].tolist() == [0, 2, 2]
    assert not moves[:, [other, -1]].any()
    assert accepts[:, [other, -1]].tolist() == [[False, False], [False, False], [True, True]]
    (step,) = compile_pre_tokenizer(spec.Split(Regex("(?<=aa)b")))
    assert step.effects == (Opaque(splits=True),)


@pytest.mark.parametrize(
    ("part", "message"),
    [
        (spec.FixedLength(0), "at least 1"),
        (spec.Metaspace("ab"), "one character"),
        (spec.CharDelimiterSplit(""), "one character"),
        (spec.Split("a", "Merged"), "none of Removed"),
    ],
)
def test_bad_parts_are_refused(part, message):
    with pytest.raises(ValueError, match=message):
        compile_pre_tokenizer(part)

"""Patterns against Oniguruma (through tokenizers) and fancy-regex (through tiktoken)."""

import random
import re

import numpy as np
import pytest
import tiktoken
import tokenizers
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from tiktoken_ext.openai_public import r50k_pat_str

from ctok.compile.pre_tokenizers import GPT2_PATTERN
from ctok.compile.replace import replace_step
from ctok.patterns import backtracking, compile_pattern
from ctok.spec.normalizers import Replace
from ctok.spec.part import Regex
from ctok.unicode.sets import CODE_LIMIT, EMPTY, EVERYTHING, CharSet
from ctok_core.stages.chain import Chain
from ctok_core.stages.matcher import AutomatonMatcher, CallbackMatcher
from ctok_core.stages.split import Split

CONTRACTIONS = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)"
LEAD, SYMBOLS = r"[^\r\n\p{L}\p{N}]?", r" ?[^\s\p{L}\p{N}]+"
SPACES = r"\s*[\r\n]+|\s+(?!\S)|\s+"
UPPER, LOWER = r"\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}", r"\p{Ll}\p{Lm}\p{Lo}\p{M}"


def cased_words(end, but=""):
    upper, lower = f"[{UPPER}{but}]", f"[{LOWER}{but}]"
    return f"{LEAD}{upper}*{lower}+{end}|{LEAD}{upper}+{lower}*{end}"


REAL_PATTERNS = {
    "gpt2": GPT2_PATTERN.pattern,
    "r50k": r50k_pat_str,
    "cl100k": r"'(?i:[sdmt]|ll|ve|re)|[^\r\n\p{L}\p{N}]?+\p{L}++|\p{N}{1,3}+"
    r"| ?[^\s\p{L}\p{N}]++[\r\n]*+|\s++$|\s*[\r\n]|\s+(?!\S)|\s",
    "llama3": rf"{CONTRACTIONS}|{LEAD}\p{{L}}+|\p{{N}}{{1,3}}|{SYMBOLS}[\r\n]*|{SPACES}",
    "qwen": rf"{CONTRACTIONS}|{LEAD}\p{{L}}+|\p{{N}}|{SYMBOLS}[\r\n]*|{SPACES}",
    "o200k": cased_words(CONTRACTIONS + "?") + rf"|\p{{N}}{{1,3}}|{SYMBOLS}[\r\n/]*|{SPACES}",
    "tekken": cased_words("") + rf"|\p{{N}}|{SYMBOLS}[\r\n/]*|{SPACES}",
    "kimi": r"[\p{Han}]+|"
    + cased_words(CONTRACTIONS + "?", r"&&[^\p{Han}]")
    + rf"|\p{{N}}{{1,3}}|{SYMBOLS}[\r\n]*|{SPACES}",
    "deepseek": r"[!-/:-@\[-`{-~][A-Za-z]+|[^\r\n\p{L}\p{P}\p{S}]?[\p{L}\p{M}]+"
    rf"| ?[\p{{P}}\p{{S}}]+[\r\n]*|{SPACES}",
    "bloom": r" ?[^(\s|[.,!?…。，、।۔،])]+",
    "clip": r"(?i)<\|startoftext\|>|<\|endoftext\|>|'s|'t|'re|'ve|'m|'ll|'d"
    r"|[\p{L}]+|[\p{N}]|[^\s\p{L}\p{N}]+",
}
FRAGMENTS = [
    *"aZsStTſKßǅʰ'' \t\n\r\x85\xa0/.!(|。中あ한é\u0301\u0345²1٣😀𐐀𠀀",
    "'ll",
    "'RE",
    "  ",
    "1234",
]
ALL_CHARACTERS = "".join(map(chr, [*range(0xD800), *range(0xE000, CODE_LIMIT)]))
BYTES = {bytes([byte]): byte for byte in range(256)}
both_dialects = pytest.mark.parametrize("dialect", ["tokenizers", "tiktoken"])


def matches(pattern, text):
    stage = Split(compile_pattern(pattern)[0], "Removed", invert=True)
    return [piece for piece, *_ in Chain([stage]).pieces(text)]


def reference_matches(pattern, texts):
    if pattern.dialect == "tokenizers":
        split = tokenizers.pre_tokenizers.Split(tokenizers.Regex(pattern.pattern), "removed", True)
        return [[piece for piece, _ in split.pre_tokenize_str(text)] for text in texts]
    # With every substring in the vocabulary, each match is one token.
    ranks = dict(BYTES)
    for text in texts:
        for end in range(len(text) + 1):
            for start in range(end):
                ranks.setdefault(text[start:end].encode(), len(ranks))
    encoding = tiktoken.Encoding(
        "", pat_str=pattern.pattern, mergeable_ranks=ranks, special_tokens={}
    )
    return [[encoding.decode([i]) for i in encoding.encode_ordinary(text)] for text in texts]


def random_texts(fragments, count, longest):
    rng = random.Random(1)
    return ["".join(rng.choices(fragments, k=rng.randint(1, longest))) for _ in range(count)]


@both_dialects
@pytest.mark.parametrize("name", REAL_PATTERNS)
def test_real_patterns_get_a_small_exact_automaton(name, dialect):
    pattern = Regex(REAL_PATTERNS[name], dialect)
    assert len(compile_pattern(pattern)[1].moves) < 100
    texts = random_texts(FRAGMENTS, 600, 10)
    assert [matches(pattern, text) for text in texts] == reference_matches(pattern, texts)


@both_dialects
@pytest.mark.parametrize(
    "chars",
    [
        *(r"\s", r"\w", r"[\w]", r"\d", r"\p{L}", r"\p{N}", r"[\p{P}\p{S}\p{M}]", r"\p{Han}"),
        *(r"\p{Emoji}", r"[[:punct:][:upper:]]", r"(?i:[a-zσ\p{Lt}])", r"\p{Decimal_Number}"),
    ],
)
def test_classes_on_every_code_point(chars, dialect):
    if dialect == "tokenizers":
        others = tokenizers.Regex(rf"(?:(?!{chars})\O){{1,999}}")
        expected = tokenizers.decoders.Replace(others, "").decode([ALL_CHARACTERS])
    else:
        encoding = tiktoken.Encoding("", pat_str=chars, mergeable_ranks=BYTES, special_tokens={})
        expected = encoding.encode_to_numpy(ALL_CHARACTERS).astype(np.uint8).tobytes().decode()
    assert set("".join(matches(Regex(chars + "+", dialect), ALL_CHARACTERS))) == set(expected)


ATOMS = [*"aabbsSk 1ßé.", "ss", r"\s", r"\S", r"\w", r"\W", r"\d", r"\n", r"\R", r"\h", r"\x73"]
ATOMS += [r"\p{L}", r"\P{Lu}", "[ab]", "[^a]", "[ßa]", "[a-z&&[^b]]", "[^[^S]b]", "[[:^alpha:]]"]
ANCHORS = ["$", "^", r"\b", r"\B", r"\A", r"\z", r"\Z", "(?i)", "(?m)", r"(a|b)\1"]
COUNTS = ["*", "+", "?", "*?", "+?", "??", "*+", "++", "?+", "{2}", "{,2}", "{2,}", "{1,2}?"]
COUNTS += ["{1,2}+", "{2}?"]
GROUPS = ["(", "(?:", "(?i:", "(?>", "(?=", "(?!", "(?<=", "(?<!"]
SHORT_TEXTS = random_texts("aabbsS", 8, 8) + random_texts("aabsSſK \n\rß1²é_-", 16, 8)


def joined(*parts):
    return st.tuples(*(st.just(p) if isinstance(p, str) else p for p in parts)).map("".join)


random_patterns = st.recursive(
    st.sampled_from(ATOMS + ANCHORS) | joined(st.sampled_from(ATOMS), st.sampled_from(COUNTS)),
    lambda inner: st.one_of(
        joined(inner, inner),
        joined(inner, "|", inner),
        joined(st.sampled_from(GROUPS), inner, ")"),
        joined("(?:", inner, ")", st.sampled_from(COUNTS)),
    ),
    max_leaves=6,
)


def usable(pattern):
    try:
        compile_pattern(pattern)
        reference_matches(pattern, [])
    except Exception as error:  # tokenizers raises a bare Exception
        if type(error) not in (Exception, ValueError):
            raise
        return False
    return True


@settings(max_examples=400, derandomize=True, deadline=None)
@given(random_patterns)
def test_random_patterns_replace_as_in_tokenizers(source):
    pattern = Regex(source)
    assume(usable(pattern))
    chain = Chain([replace_step(pattern, "<é>", Replace(pattern, "<é>")).stage])
    reference = tokenizers.decoders.Replace(tokenizers.Regex(source), "<é>")
    for text in SHORT_TEXTS:
        assert chain.rewrite(text) == reference.decode([text])


@settings(max_examples=250, derandomize=True, deadline=None)
@given(random_patterns)
def test_random_patterns_match_as_in_tiktoken(source):
    pattern = Regex(rf"(?:{source})[\s\S]", "tiktoken")  # tiktoken fails on an empty match
    assume(usable(pattern))
    expected = reference_matches(pattern, SHORT_TEXTS)
    assert [matches(pattern, text) for text in SHORT_TEXTS] == expected


@both_dialects
@pytest.mark.parametrize(
    "source",
    [
        *(r"a{1,2}+", r"a$", r"^a", r"(?m)a.", r"(?i:ss)", r"a(?i)b|s", r"(a(?i))b", r"a{2}?b"),
        *(r"[]a]", r"[a-]", r"a{x", r"(?x) a b # c", r"a(?#c)+", r"\x{e9}|\u00df", r"[^\s\S]"),
        *(r"(?<x>[ab])\k<x>", r"\d{1,3}(?=(?:\d{3})*\b)", r"(?:a*b*)+s", r"[\w&&[^a]&&\D]"),
    ],
)
def test_syntax_in_each_dialect(source, dialect):
    pattern = Regex(source, dialect)
    texts = [*SHORT_TEXTS, "aaaaa", "a\na\n", "aB S", "]-a{x", "1234567 12"]
    assert [matches(pattern, text) for text in texts] == reference_matches(pattern, texts)


@both_dialects
@pytest.mark.parametrize(
    "source", [r"\b\w", r"\w\B\w|\s", r"(?m)^.", r"(?<=a|é)\w+", r"(?<![ab])s", r"\w+(?<!a)"]
)
def test_one_character_of_lookbehind_gets_an_automaton(source, dialect):
    pattern, texts = Regex(source, dialect), [*SHORT_TEXTS, "b" + "a" * 500, "𝐀a 😀a"]
    assert compile_pattern(pattern)[1] is not None
    assert [matches(pattern, text) for text in texts] == reference_matches(pattern, texts)


@pytest.mark.parametrize(
    "source", [r"[\w--[ab]]+", r"[a-s~~[ab]]", r"\pL+", r"\p{sc=Latin}", "(?U)a+", "(?s)a."]
)
def test_syntax_of_tiktoken_alone(source):
    pattern = Regex(source, "tiktoken")
    expected = reference_matches(pattern, SHORT_TEXTS)
    assert [matches(pattern, text) for text in SHORT_TEXTS] == expected


@pytest.mark.parametrize("pattern", ["a", "ab", "a.", Regex("b+"), Regex("(?<=a)é")])
@pytest.mark.parametrize("content", ["", "x", "üy"])
def test_replacing_keeps_offsets(pattern, content):
    theirs = tokenizers.Regex(pattern.pattern) if isinstance(pattern, Regex) else pattern
    reference = tokenizers.Tokenizer(tokenizers.models.WordLevel({"?": 0}, "?"))
    reference.normalizer = tokenizers.normalizers.Replace(theirs, content)
    reference.pre_tokenizer = tokenizers.pre_tokenizers.FixedLength(1)
    characters = Split(compile_pattern(Regex("."))[0], "Isolated")
    chain = Chain([replace_step(pattern, content, Replace(pattern, content)).stage, characters])
    for text in random_texts("aab.é", 100, 8):
        assert chain.rewrite(text) == reference.normalizer.normalize_str(text)
        assert [piece[1:3] for piece in chain.pieces(text)] == reference.encode(text).offsets


@pytest.mark.parametrize("source", ["a*b", "(?:aé)*b|é", "(?:aaa)*b|aa", "[aé]*bb|a{1,200}é"])
def test_long_failing_attempts_change_no_match(source):
    for text in random_texts(["a" * 90, "aé" * 70, "a", "é", "b", " "], 40, 12):
        assert matches(Regex(source), text) == re.findall(source, text)


def test_a_million_failing_attempts_finish():
    assert matches(Regex("a*b"), "a" * 1_000_000 + " ab") == ["ab"]
    stage = Split(compile_pattern(Regex(r"\s*[\r\n]+|\s"))[0], "Removed")
    assert Chain([stage]).rewrite(" " * 1_000_000 + "x") == "x"


@pytest.mark.parametrize(
    ("source", "text"),
    [("[ab]*a[ab]{20}", "ba" * 15), ("a{1,100000}", "aaba"), ("x{3000}", "x" * 3001)],
)
def test_patterns_with_very_many_states(source, text):
    assert matches(Regex(source), text) == re.findall(source, text)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("(a", r"a \) is missing"),
        ("a)", "closes no group"),
        ("[a", "ends too early"),
        ("*a", "nothing to repeat"),
        ("[z-a]", "a range must"),
        (r"ab\K", r"escape \\K is not supported \(at character 4\)"),
        (r"\p{Klingon}", "klingon"),
        (r"\xe9", "raw byte"),
        (r"\x{110000}", "code point"),
        ("(?~a)", r"\(\?~"),
        (r"\1(a)", "backreference"),
        ("(?:|a)*", "prefers to match nothing"),
        ("(?:[^a]{2}|a?+){2,}a", "empty only in places"),
        ("(?<=a++)", "lookbehind"),
        ("a{100001}", "above 100,000"),
        ("(?:(?:a{999}){999}){999}", "too large"),
        pytest.param("(" * 5000 + ")" * 5000, "nests", id="groups"),
        pytest.param("[" * 5000, "nests", id="brackets"),
        pytest.param(
            "(" * 45 + "a" + "".join(")" + "{1}" * n for n in range(4, 49)), "nests", id="mix"
        ),
        pytest.param("a" * 20_001, "longer than", id="length"),
        pytest.param(ALL_CHARACTERS[256:3000], "different characters", id="sets"),
    ],
)
def test_refusals_name_the_cause(source, message):
    with pytest.raises(ValueError, match=f"cannot use the pattern .*{message}"):
        compile_pattern(Regex(source))


def test_an_escaped_colon_that_tiktoken_takes_for_a_named_class_is_refused():
    with pytest.raises(ValueError, match="ambiguous"):
        compile_pattern(Regex(r"[[\:alpha:]]", "tiktoken"))
    assert matches(Regex(r"[[\x3aalpha:]]", "tiktoken"), "b:") == [":"]


def test_the_first_alternative_wins_even_if_all_share_an_optional_start():
    assert matches(Regex("a?a|a?b", "tiktoken"), "ab") == ["a", "b"]  # tiktoken finds "ab"


def test_runaway_backtracking_is_stopped(monkeypatch):
    monkeypatch.setattr(backtracking, "SECONDS_PER_PIECE", 0.05)
    with pytest.raises(ValueError, match="backtracked"):
        matches(Regex(r"^(a|aa)+\1$"), "a" * 80 + "b")


def test_matchers_check_what_they_are_given():
    moves = np.array([0, 0, 7, 0], np.uint16).tobytes()
    with pytest.raises(ValueError, match="leaves its states"):
        AutomatonMatcher(EMPTY.table(), moves, bytes(4), [1, 1])
    with pytest.raises(ValueError, match="no column"):
        AutomatonMatcher(EVERYTHING.table(), bytes(8), bytes(4), [1, 1])
    for edges in ([0, 9], [2, 0], [0, 1]):
        matcher = CallbackMatcher(lambda _, edges=edges: np.array(edges, np.uint32).tobytes())
        with pytest.raises(ValueError, match="in order"):
            Chain([Split(matcher, "Isolated")]).pieces("é")


few_codes = st.sets(st.sampled_from([*range(8), CODE_LIMIT - 1]))


@settings(derandomize=True, deadline=None)
@given(few_codes, few_codes)
def test_sets_behave_as_python_sets(left, right):
    assert CharSet.of(left) | CharSet.of(right) == CharSet.of(left | right)
    assert CharSet.of(left) & ~CharSet.of(right) == CharSet.of(left - right)
    table = CharSet.of(left).table()
    assert {code for code in [*range(10), CODE_LIMIT - 1] if table[code]} == left

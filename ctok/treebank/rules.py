"""The Penn Treebank conventions, as two tables of named rules.

A rule puts spaces into a sentence; the tokens are what whitespace separates after the last rule.
Only double quotes are respelt. Order matters, since a later rule sees an earlier one's spaces.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

import regex

OPEN_QUOTE, CLOSE_QUOTE = "``", "''"
BRACKET_ESCAPES = {
    "(": "-LRB-",
    ")": "-RRB-",
    "[": "-LSB-",
    "]": "-RSB-",
    "{": "-LCB-",
    "}": "-RCB-",
}
OPENING_BRACKETS, CLOSING_BRACKETS = "([{<", ")]}>"
OPENING_MARKS, CLOSING_MARKS = "«“‘„", "»”’"
SYMBOLS = "?!;@#$%&"
DASHES = "‒–—―"

SHORT_CLITICS = ("'s", "'m", "'d")
LONG_CLITICS = ("n't", "'ll", "'re", "'ve")
# Two words written as one.
FUSED = (
    ("can", "not"),
    ("gon", "na"),
    ("got", "ta"),
    ("gim", "me"),
    ("lem", "me"),
    ("more", "'n"),
    ("d", "'ye"),
)
FUSED_BEFORE_SPACE = ("wan", "na")
FUSED_AFTER_SPACE = (("'t", "is"), ("'t", "was"))
ALL_FUSED = (*FUSED, FUSED_BEFORE_SPACE, *FUSED_AFTER_SPACE)


class Rule(NamedTuple):
    name: str
    pattern: regex.Pattern[str] | re.Pattern[str]
    replacement: str


def _rule(name: str, pattern: str, replacement: str = r" \g<0> ") -> Rule:
    """By default a rule sets its match apart as a token."""
    return Rule(name, regex.compile(pattern), replacement)


def _fused_rule(name: str, before: str, pairs: Sequence[tuple[str, str]], after: str) -> Rule:
    # NLTK bounds these words as `re` does, to which a combining mark is no part of a word.
    heads = "|".join(f"{head}(?={tail}{after})" for head, tail in pairs)
    return Rule(name, re.compile(rf"{before}({heads})('?\w+)", re.IGNORECASE), r" \1 \2 ")


def _one_of(characters: str) -> str:
    return f"[{re.escape(characters)}]"


def _clitic_rule(name: str, clitics: Sequence[str]) -> Rule:
    spellings = "|".join([*clitics, *map(str.upper, clitics)])
    return _rule(name, rf"(?<=[^' ])(?:{spellings})(?= |\Z)")


def _final_period_rule(closers: str, replacement: str) -> Rule:
    trailing = _one_of(CLOSING_BRACKETS + "\"'" + closers)
    return _rule("final period", rf"(?<=[^.])\.({trailing}*+)\s*+\Z", replacement)


_OPENING_QUOTES = (
    _rule("quote at the start", r'\A"', f" {OPEN_QUOTE} "),
    _rule("two backticks", OPEN_QUOTE),
    _rule("opening quote", f"(?<={_one_of(OPENING_BRACKETS + ' ')})(?:\"|'')", f" {OPEN_QUOTE} "),
)
# Not before a digit: 1,000 and 3:30. Of two in a row, the second stays with what follows it.
_COMMA = _rule("comma or colon", r"([,:])(?!\d)([,:]?)", r" \1 \2")
_SYMBOL = _rule("symbol", _one_of(SYMBOLS))
_APOSTROPHE = _rule("apostrophe before a space", r"(?<=[^'])'(?= )")
_BRACKET = _rule("bracket or double hyphen", _one_of(OPENING_BRACKETS + CLOSING_BRACKETS) + "|--")
_CLOSING_QUOTE = _rule("closing quote", "\"|''", f" {CLOSE_QUOTE} ")
_CONTRACTIONS = (
    _clitic_rule("short clitic or bare apostrophe", (*SHORT_CLITICS, "'")),
    _clitic_rule("long clitic", LONG_CLITICS),
    _fused_rule("fused words", r"\b", FUSED, r"\b"),
    _fused_rule("wanna", r"\b", [FUSED_BEFORE_SPACE], r"(?!\S)"),
    *(_fused_rule("".join(pair), "(?<![^ ])", [pair], r"\b") for pair in FUSED_AFTER_SPACE),
)
# What may follow an apostrophe that is no opening quote: the 's of "it 's", the 'n of "rock 'n".
_CLITIC_LETTERS = "|".join(
    ["n", *(clitic.partition("'")[2] for clitic in SHORT_CLITICS + LONG_CLITICS)]
)

# The convention of the Treebank itself, for ASCII text.
CLASSIC = (
    *_OPENING_QUOTES,
    _COMMA,
    _rule("three dots", r"\.{3}"),
    _SYMBOL,
    _final_period_rule("", r" .\1 "),
    _APOSTROPHE,
    _BRACKET,
    _CLOSING_QUOTE,
    *_CONTRACTIONS,
)

# The convention of `word_tokenize`, which also knows typographic quotes and dashes.
EXTENDED = (
    _rule("opening mark", _one_of(OPENING_MARKS) + "|`+"),
    *_OPENING_QUOTES,
    _rule("opening single quote", rf"(?<!\w)'(?=\w)(?!(?i:{_CLITIC_LETTERS})\b)", "' "),
    _final_period_rule(CLOSING_MARKS + " ", r" . \1 "),
    _COMMA,
    _rule("dots or dash", r"\.{2,}|" + _one_of(DASHES)),
    _SYMBOL,
    _APOSTROPHE,
    _BRACKET,
    _rule("asterisk or closing mark", _one_of("*" + CLOSING_MARKS)),
    _CLOSING_QUOTE,
    _rule("any whitespace ends a clitic", r"[^\S ]", " "),
    *_CONTRACTIONS,
)

# What the rules can tell apart. The scanner hides all else from them, so a new rule that names
# another word or character needs it here too.
KEYWORDS = frozenset(
    re.findall(r"\w+", " ".join([*SHORT_CLITICS, *LONG_CLITICS, *map("".join, ALL_FUSED)]))
)
TELLING_SUFFIX = "'t"  # n't takes a letter from the word before the apostrophe
SEPARATORS = (
    ",:'\"`*"
    + SYMBOLS
    + OPENING_BRACKETS
    + CLOSING_BRACKETS
    + OPENING_MARKS
    + CLOSING_MARKS
    + DASHES
)


def apply(rules: Sequence[Rule], sentence: str) -> list[str]:
    """The tokens that `rules` make of `sentence`."""
    for _, pattern, replacement in rules:
        if pattern.search(sentence):  # much cheaper than a substitution that finds nothing
            sentence = pattern.sub(replacement, sentence)
    return sentence.split()

"""Joins Treebank tokens into running text."""

from collections.abc import Iterable

from ctok.treebank import rules

_BRACKETS = {escape: bracket for bracket, escape in rules.BRACKET_ESCAPES.items()}
_CLITICS = frozenset(rules.SHORT_CLITICS + rules.LONG_CLITICS)
_DASHES = ("--", *rules.DASHES)
_NO_SPACE_AFTER = frozenset(
    [*rules.OPENING_BRACKETS, *rules.OPENING_MARKS, *"$#`", *_DASHES, rules.OPEN_QUOTE]
)
_NO_SPACE_BEFORE = frozenset(
    [*rules.CLOSING_BRACKETS, *rules.CLOSING_MARKS, *",:;?!%", *_DASHES, rules.CLOSE_QUOTE]
).union(_CLITICS)
# `word_tokenize` splits "it’s" on both sides of its typographic apostrophe.
_JOINED_PAIRS = frozenset(rules.ALL_FUSED).union(
    ("’", clitic.partition("'")[2]) for clitic in _CLITICS
)


def detokenize(tokens: Iterable[str], *, convert_parentheses: bool = False) -> str:
    """Join tokens with the spacing of ordinary English, and restore straight double quotes.

    Tokens do not record their spacing, so this is no exact inverse; spans are.
    `convert_parentheses` turns `-LRB-` and its like back into brackets.
    """
    if isinstance(tokens, str):
        raise TypeError("tokens must be a list of str, not one str")
    parts: list[str] = []
    previous = ""
    attach_next = True
    in_single_quotes = False
    for token in tokens:
        if not isinstance(token, str):
            raise TypeError(f"each token must be a str, not {type(token).__name__}")
        if convert_parentheses:
            token = _BRACKETS.get(token, token)
        lowered = token.lower()
        if token == "'":
            # Outside quotes, an apostrophe is the one of "dogs'" or "goin'" if it can be.
            opens = not in_single_quotes and not previous.endswith(("s", "in", ".", "?", "!"))
            attaches, in_single_quotes = not opens, opens
        else:
            opens = token in _NO_SPACE_AFTER
            attaches = _attaches(previous, lowered)
            if token.startswith(("'", "`")) and not attaches and token != rules.OPEN_QUOTE:
                in_single_quotes = True
        if not (attach_next or attaches):
            parts.append(" ")
        parts.append('"' if token in (rules.OPEN_QUOTE, rules.CLOSE_QUOTE) else token)
        previous, attach_next = lowered, opens
    return "".join(parts)


def _attaches(previous: str, token: str) -> bool:
    return (
        token in _NO_SPACE_BEFORE
        or not token.strip(".")
        or (previous, token) in _JOINED_PAIRS
        or (previous == ":" and token.startswith("//"))
    )

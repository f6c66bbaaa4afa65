"""Respelling a pattern for the other library, and proving that it matches all text."""

import contextlib
import re

from ctok.patterns import tree
from ctok.patterns.parser import parse
from ctok.spec.part import Dialect, Regex
from ctok.unicode.sets import EMPTY, EVERYTHING, CharSet, union

_ATOM = r"\[(?:\\.|[^\]\\])*\]|\\[pP]\{[^}]*\}|\\.|."
_RESPELLINGS = {
    "tokenizers": {"$": r"\z", "^": r"\A", "{}+": "(?>{atom}{counts})"},
    "tiktoken": {"$": "(?m:$)", "{}+": "(?:{atom}{counts})+"},
}
_SURROGATES = CharSet([0xD800, 0xE000])


def translate(regex: Regex, dialect: Dialect) -> str:
    """Return a pattern that means in `dialect` just what `regex` means in its own."""
    if regex.dialect == dialect:
        return regex.pattern
    meaning = parse(regex)
    for readable in regex.pattern, _respell(regex.pattern, _RESPELLINGS[dialect]):
        with contextlib.suppress(ValueError):
            if parse(Regex(readable, dialect)) == meaning:
                return readable
    try:
        parse(Regex(explicit := _spell(meaning), dialect))
    except ValueError as error:
        raise ValueError(f"the pattern cannot be respelled for {dialect}: {error}") from None
    return explicit


def _respell(pattern: str, respellings: dict[str, str]) -> str:
    """Mend the usual differences. The caller checks the result."""

    def mend(found: re.Match[str]) -> str:
        if found["counts"]:
            return respellings["{}+"].format(**found.groupdict())
        return respellings.get(found[0], found[0])

    return re.sub(rf"(?P<atom>{_ATOM})(?:(?P<counts>\{{[0-9,]+\}})\+)?", mend, pattern)


def _spell(node: tree.Node) -> str:
    """Write a tree in the syntax that the dialects share, with every class listed in full."""
    match node:
        case CharSet():
            ranges = (node & ~_SURROGATES).edges.reshape(-1, 2).tolist()
            members = "".join(
                _character(start) + f"-{_character(end - 1)}" * (end > start + 1)
                for start, end in ranges
            )
            return f"[{members}]" if members else r"[^\s\S]"
        case tree.Concat(items):
            return "".join(map(_spell, items))
        case tree.Choice(items):
            return f"(?:{'|'.join(map(_spell, items))})"
        case tree.Repeat(body, least, most, lazy):
            return f"(?:{_spell(body)}){{{least},{'' if most is None else most}}}" + "?" * lazy
        case tree.Atomic(body):
            return f"(?>{_spell(body)})"
        case tree.Look(body, negative, behind):
            return f"(?{'<' * behind}{'!' if negative else '='}{_spell(body)})"
        case tree.Capture(body):
            return f"({_spell(body)})"
        case tree.Backreference(number):
            return f"(?:\\{number})"


def _character(code: int) -> str:
    return chr(code) if code > 0xFF or chr(code).isalnum() else f"\\x{{{code:X}}}"


def leaves_no_gaps(regex: Regex) -> bool:
    """Return True only if a match surely starts wherever the last one ended."""
    meaning = parse(regex)
    return not tree.may_be_empty(meaning) and _sure_starts(meaning) | _SURROGATES == EVERYTHING


def _sure_starts(node: tree.Node) -> CharSet:
    """Return characters at which the node matches, whatever follows them."""
    match node:
        case CharSet():
            return node
        case tree.Choice(items):
            return union([_sure_starts(item) for item in items])
        case tree.Repeat(body, 1) | tree.Atomic(body) | tree.Capture(body):
            return _sure_starts(body)
        case tree.Concat(items):
            needed = [at for at, item in enumerate(items) if not _is_optional(item)]
            if len(needed) == 1:
                # A possessive item before the needed one would not give the character back.
                before = list(tree.walk(tree.Concat(items[: needed[0]])))
                possessive = any(isinstance(part, tree.Atomic) for part in before)
                taken = [part for part in before if possessive and isinstance(part, CharSet)]
                return _sure_starts(items[needed[0]]) & ~union(taken)
    return EMPTY


def _is_optional(node: tree.Node) -> bool:
    if isinstance(node, tree.Atomic | tree.Capture):
        return _is_optional(node.body)
    return isinstance(node, tree.Repeat) and node.least == 0

"""Compiles regular expressions: to a DFA where one will do, else for a backtracking engine."""

from functools import lru_cache

from ctok.compile.steps import Automaton
from ctok.patterns.alphabet import Alphabet
from ctok.patterns.automaton import build_automaton
from ctok.patterns.parser import parse
from ctok.patterns.tree import Node
from ctok.spec.part import Pattern
from ctok_core.stages.matcher import AutomatonMatcher, CallbackMatcher, Matcher

Compiled = tuple[Matcher, Automaton | None]


@lru_cache(maxsize=64)
def compile_pattern(pattern: Pattern) -> Compiled:
    """Raises ValueError for a pattern that is malformed or cannot be matched exactly."""
    text = pattern if isinstance(pattern, str) else pattern.pattern
    description = f"the pattern {text[:200]!r}{'...' * (len(text) > 200)}"
    try:
        return compile_tree(parse(pattern), description)
    except ValueError as error:
        raise ValueError(f"cannot use {description}: {error}") from None
    except RecursionError:
        raise ValueError(f"cannot use {description}: it nests too deep") from None


def compile_tree(tree: Node, description: str) -> Compiled:
    alphabet = Alphabet(tree)
    automaton = build_automaton(tree, alphabet)
    if automaton is None:
        from ctok.patterns.backtracking import Backtracker

        return CallbackMatcher(Backtracker(tree, alphabet, description).find), None
    classes, moves, accepts, entries = automaton
    matcher = AutomatonMatcher(classes, moves.tobytes(), accepts.tobytes(), entries.tolist())
    return matcher, automaton

"""Compiles the replacing of a pattern's matches."""

from ctok.compile.rewrites import map_step
from ctok.compile.steps import Opaque, Replaces, Step
from ctok.patterns import compile_pattern
from ctok.spec.part import Part, Pattern
from ctok_core.stages.replace import Replace


def replace_step(pattern: Pattern, content: str, part: Part) -> Step:
    if isinstance(pattern, str) and len(pattern) == 1:
        return map_step({pattern: content}, part)
    matcher, automaton = compile_pattern(pattern)
    effect = Opaque() if automaton is None else Replaces(automaton, content)
    return Step(Replace(matcher, content), (effect,), part)

"""A pattern must be refused with a ValueError, or else match as its own library's engine does.

Two known differences are tiktoken's faults:
`a+b?a+` matches a single `a`, and `a?a|a?b` all of `ab`.
"""

import harness

import test_patterns as cases
from ctok.patterns import compile_pattern
from ctok.spec.part import Regex

PIECES = [*cases.ATOMS, *cases.ANCHORS, *cases.COUNTS, *cases.GROUPS, *"()[]{}|\\^-&,"]
TEXTS = [*cases.SHORT_TEXTS, *cases.random_texts(cases.FRAGMENTS, 12, 6)]


def grown(depth, chance):
    if not depth:
        return chance.choice(cases.ATOMS) + chance.choice(["", chance.choice(cases.COUNTS)])
    one, other = (grown(chance.randrange(depth), chance) for _ in range(2))
    return chance.choice(
        [
            one + other,
            f"{one}|{other}",
            f"{one}{chance.choice(cases.GROUPS)}{other})",
            f"(?:{one}){chance.choice(cases.COUNTS)}",
            one + chance.choice(cases.ANCHORS),
        ]
    )


def case(chance):
    source = grown(chance.randint(1, 5), chance)
    if chance.random() < 0.4:
        real = chance.choice(list(cases.REAL_PATTERNS.values()))
        source = harness.mutated(chance.choice([source, real]), PIECES, chance)
    # tiktoken fails on an empty match.
    pattern = chance.choice([Regex(source), Regex(rf"(?:{source})[\s\S]", "tiktoken")])
    try:
        compile_pattern(pattern)
        found = [cases.matches(pattern, text) for text in TEXTS]
    except ValueError:
        return 1
    try:
        expected = cases.reference_matches(pattern, TEXTS)
    except BaseException as error:  # the libraries raise bare Exceptions, and panic
        if isinstance(error, KeyboardInterrupt):
            raise
        return 1
    for text, ours, theirs in zip(TEXTS, found, expected, strict=True):
        assert ours == theirs, (pattern, text, ours, theirs)
    return len(TEXTS)


if __name__ == "__main__":
    harness.run(case)

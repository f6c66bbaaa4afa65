"""Compiles pre-tokenizers. Each is at most one split by a pattern, with rewriting around it."""

from ctok.compile.rewrites import byte_spelling_step, map_step, prefix_step
from ctok.compile.steps import Opaque, Splits, Step
from ctok.patterns import Compiled, compile_pattern, compile_tree
from ctok.patterns.tree import Choice, Concat, Node, Repeat
from ctok.spec import pre_tokenizers as spec
from ctok.spec.part import Regex
from ctok.unicode import sets
from ctok_core.stages.split import Split

GPT2_PATTERN = Regex(r"'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+")
LONGEST_PIECE = 1 << 30


def compile_pre_tokenizer(part: spec.PreTokenizer | None) -> list[Step]:
    match part:
        case None:
            return []
        case spec.Sequence((spec.WhitespaceSplit() as first, spec.Metaspace() as second)):
            return compile_pre_tokenizer(first) + _metaspace(second)[1:]  # no space is left to mark
        case spec.Sequence():
            return [step for item in part.pretokenizers for step in compile_pre_tokenizer(item)]
        case spec.ByteLevel():
            return _byte_level(part)
        case spec.Metaspace():
            return _metaspace(part)
        case spec.Split():
            return [_split(compile_pattern(part.pattern), part, part.behavior, part.invert)]
        case spec.CharDelimiterSplit():
            _require_character(part.delimiter, "CharDelimiterSplit's delimiter")
            return [_split(compile_pattern(part.delimiter), part, "Removed")]
        case spec.Punctuation():
            return [_split_tree(sets.punctuation(), part, part.behavior)]
        case spec.Digits():
            digits = sets.digits()
            return [_split_tree(digits if part.individual_digits else _run(digits), part)]
        case spec.FixedLength():
            if part.length < 1:
                raise ValueError(f"FixedLength's length must be at least 1, not {part.length}")
            return [_split_tree(Repeat(sets.EVERYTHING, 1, min(part.length, LONGEST_PIECE)), part)]
    return [_split_tree(_words(part), part, "Removed", invert=True)]


def _words(part: spec.PreTokenizer) -> Node:
    """Return what the pre-tokenizers that drop everything else keep."""
    match part:
        case spec.WhitespaceSplit():
            return _run(~sets.whitespace())
        case spec.Whitespace():
            word = sets.word_characters()
            return Choice([_run(word), _run(~(word | sets.whitespace()))])
        case spec.BertPreTokenizer():
            punctuation = sets.punctuation()
            return Choice([punctuation, _run(~(punctuation | sets.whitespace()))])
        case spec.UnicodeScripts():
            scripts = sets.scripts()
            neutral = ~sets.union(scripts)
            return Choice([Concat([s, Repeat(Choice([s, neutral]), 0, None)]) for s in scripts])
    raise TypeError(f"{part!r} is not one of the pre-tokenizers in ctok.pre_tokenizers")


def _byte_level(part: spec.ByteLevel) -> list[Step]:
    steps = [prefix_step(" ", part, unless=" ")] if part.add_prefix_space else []
    if part.use_regex:
        steps.append(_split(compile_pattern(GPT2_PATTERN), part))
    return [*steps, byte_spelling_step(part)]


def _metaspace(part: spec.Metaspace) -> list[Step]:
    mark = part.replacement
    _require_character(mark, "Metaspace's replacement")
    steps = [map_step({" ": mark}, part)]
    if part.prepend_scheme != "never":
        first = part.prepend_scheme == "first"
        steps.append(prefix_step(mark, part, unless=mark, only_at_origin=first))
    if part.split:
        steps.append(_split(compile_pattern(mark), part, "MergedWithNext"))
    return steps


def _require_character(text: str, field: str) -> None:
    if len(text) != 1:
        raise ValueError(f"{field} must be one character, not {text!r}")


def _run(chars: sets.CharSet) -> Node:
    return Repeat(chars, 1, None)


def _split_tree(
    tree: Node, part: spec.PreTokenizer, behavior: spec.Behavior = "Isolated", invert: bool = False
) -> Step:
    return _split(compile_tree(tree, type(part).__name__), part, behavior, invert)


def _split(
    pattern: Compiled,
    part: spec.PreTokenizer,
    behavior: spec.Behavior = "Isolated",
    invert: bool = False,
) -> Step:
    matcher, automaton = pattern
    effect = Opaque(splits=True) if automaton is None else Splits(automaton, behavior, invert)
    return Step(Split(matcher, behavior, invert), (effect,), part)

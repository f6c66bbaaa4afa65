"""From the cuts that are safe after a stage to those that are safe before it."""

import string

import numpy as np

from ctok.compile.cuts.automata import study
from ctok.compile.cuts.rules import Labels, Rules, distinct, labels_of
from ctok.compile.steps import (
    ANYTHING,
    PLANE,
    Codes,
    Effect,
    FindsTokens,
    Flags,
    Maps,
    Opaque,
    Prefixes,
    Replaces,
    Separates,
    Splits,
    Strips,
)
from ctok.spec.part import BYTE_ALPHABET, SPACE_MARK
from ctok.unicode.sets import whitespace, word_characters
from ctok_core.survey import neighbours, single_characters

# Beyond these a proof would take long, so text is simply not cut.
MOST_CLASSES = 256
MOST_STATES = 1024

# The groups of characters that a vocabulary is surveyed in, where no stage splits the text.
_SCRIPT_STARTS = (0, 0x80, 0x2000, 0x3040, 0x3100, 0xA000, 0xFF00, ANYTHING)
_GROUPS = (
    string.ascii_letters,
    string.digits,
    string.punctuation,
    "\n",
    " ",
    SPACE_MARK,
    BYTE_ALPHABET[ord(" ")],
)


def rules_of_model(has_words: bool, model: Separates | None) -> Rules:
    """Start with the cuts that the model allows. Any visible character starts out as solid."""
    none = np.zeros((3, 3), np.bool_)
    solid = np.array([True, False, False])
    labels, fresh = labels_of(whitespace().table(), 2), np.full(3, has_words)
    rules = Rules(labels, none, none, solid, fresh, none, np.zeros_like(solid))
    if has_words or model is None:  # a cut inside a word would look like one between two
        return rules
    groups = np.arange(len(_SCRIPT_STARTS), dtype=np.uint8)
    groups = groups.repeat(np.diff(_SCRIPT_STARTS, append=ANYTHING + 1))
    for number, characters in enumerate(_GROUPS, len(_SCRIPT_STARTS)):
        groups[_codes(characters)] = number
    ids = np.frombuffer(single_characters(model.tokens), np.int32)
    known = np.frombuffer(model.skip.ljust(model.tokens.size, b"\0") + b"\1", np.uint8)[ids] == 0
    rules, kinds = rules.refined(2 * groups + np.append(known, False))
    joined = _square(neighbours(model.tokens, groups.tobytes(), model.skip))
    real, is_known = _is_real(rules), kinds % 2 == 1
    safe = ~joined[np.ix_(kinds // 2, kinds // 2)] & np.outer(
        real & (is_known | model.unknown_before), real & (is_known | model.unknown_after)
    )
    return rules.unconditional(safe, rules.fresh)


def before(effect: Effect, rules: Rules) -> Rules:
    if len(rules.solid) > MOST_CLASSES or (
        isinstance(effect, Splits | Replaces) and _is_large(effect.automaton.moves.shape)
    ):
        return _before_opaque(rules, keeps_fresh=isinstance(effect, Opaque | Splits | Replaces))
    match effect:
        case Maps():
            return _before_map(effect, rules)
        case Prefixes(unless):
            rules, exempt = _with_set(rules, _codes(unless))
            # After ANYTHING the left side may be empty, and then nobody would add the prefix.
            rules = rules.limited(_is_real(rules)[:, None] | exempt)
            return rules._replace(fresh=rules.fresh & exempt)
        case Strips(codes):
            rules, stripped = _with_set(rules, codes)
            always = rules.always & (_is_real(rules) & ~stripped)[:, None]
            return rules.unconditional(always, rules.fresh & ~stripped & _is_real(rules))
        case Splits():
            return _before_split(effect, rules)
        case Replaces():
            return _before_replace(effect, rules)
        case FindsTokens():
            return _before_tokens(effect, rules)
        case Opaque():
            return _before_opaque(rules, keeps_fresh=effect.splits)


def _is_large(shape: tuple[int, ...]) -> bool:
    return shape[0] > MOST_STATES or shape[1] > MOST_CLASSES


def _before_opaque(rules: Rules, keeps_fresh: bool) -> Rules:
    fresh = rules.fresh & rules.fresh.all() & keeps_fresh
    return rules.limited(np.zeros(1, np.bool_))._replace(fresh=fresh)


def _before_map(effect: Maps, rules: Rules) -> Rules:
    if effect.may_become is not None:
        rules_after = _allowing_changes(rules, effect.may_become)
    else:
        rules_after = rules
    count = len(rules.solid)
    label_of = np.append(rules.labels, np.uint16(count))  # NO_CUT gets a class with no cuts
    always, followed = np.pad(rules_after.always, (0, 1)), np.pad(rules_after.followed, (0, 1))
    solid = np.append(rules_after.solid, False)
    fresh = np.append(rules_after.fresh, rules.fresh.all())

    # Changed characters get new classes, by how their output starts and ends.
    ends = label_of.take(effect.first).astype(np.intp) * (count + 1) + label_of.take(effect.last)
    keys, numbers = distinct(2 * ends + effect.single)
    labels = rules.labels.copy()
    labels[effect.codes] = count + numbers
    first = np.append(np.arange(count), keys // 2 // (count + 1))
    last = np.append(np.arange(count), keys // 2 % (count + 1))
    single = np.append(np.ones(count, np.bool_), keys % 2 == 1)
    if not effect.cuts_after_other_planes:
        last[rules.anything] = count
    pairs = np.ix_(last, first)
    return Rules(
        labels,
        always[pairs],
        np.where(single, followed[pairs], always[pairs]),
        solid[first],
        fresh[first],
        np.pad(rules_after.preceded, (0, len(keys))),  # only among characters that stay as they are
        np.pad(rules.leading, (0, len(keys))),
    )


def _allowing_changes(rules: Rules, may_become: Codes) -> Rules:
    """Keep the cuts before a character that hold for everything that it may turn into."""
    reach = np.eye(len(rules.solid), dtype=np.bool_)
    old, new = rules.labels.take(np.minimum(may_become, ANYTHING)).T
    reach[old, new] = True
    while (reach != (wider := reach @ reach)).any():
        reach = wider
    return Rules(
        rules.labels,
        ~(~rules.always @ reach.T),
        ~(~rules.followed @ reach.T),
        ~(reach @ ~rules.solid),
        ~(reach @ ~rules.fresh),
        ~(~rules.preceded @ reach.T),
        rules.leading,
    )


def _before_split(effect: Splits, rules: Rules) -> Rules:
    rules, matching = study(effect.automaton, rules)
    sure, never = matching.sure, matching.never
    a_sure, a_never = sure[:, None], never[:, None]
    everywhere = np.ones(rules.always.shape, np.bool_)
    removed = np.zeros_like(sure)
    # Which cuts certainly fall between two pieces, and which certainly inside one?
    match effect.behavior, effect.invert:
        case ("Isolated", _) | ("Removed", False):
            between, inside = a_sure | sure, a_never & never
            removed = sure & (effect.behavior == "Removed")
        case "Removed", True:
            between, inside, removed = everywhere, ~everywhere, never
        case "MergedWithNext", False:
            between, inside = everywhere & sure, everywhere & never
        case "MergedWithPrevious", False:
            between, inside = everywhere & a_sure, everywhere & a_never
        case "Contiguous", False:
            between = (a_sure & never) | (a_never & sure)
            inside = (a_sure & sure) | (a_never & never)
        case _:
            between = inside = ~everywhere
    fresh = rules.fresh | removed
    can_begin = (inside & _is_real(rules)[:, None]) | fresh
    # A later stage sees the character after b only if this one leaves both in the same gap.
    later_followed, solid = rules.always, rules.solid
    if effect.behavior == "Isolated" and (inside & rules.followed & ~rules.always).any():
        later_followed, solid = np.where(inside, rules.followed, rules.always), solid & never
    preceded = matching.safe_if_preceded & can_begin & (between | rules.always)
    leading = matching.leading
    if effect.behavior == "Isolated" and (inside & rules.preceded).any():
        preceded, leading = (
            matching.safe & can_begin & inside & rules.preceded,
            rules.leading & never,
        )
    return Rules(
        rules.labels,
        matching.safe & can_begin & (between | rules.always),
        matching.safe_if_followed & can_begin & (between | later_followed),
        solid,
        fresh,
        preceded,
        leading,
    )


def _before_replace(effect: Replaces, rules: Rules) -> Rules:
    rules, matching = study(effect.automaton, rules)
    ends = [min(ord(char), ANYTHING) for char in effect.content[:1] + effect.content[-1:]]
    first, last = rules.labels[ends or [ANYTHING, ANYTHING]]
    always = rules.always & (matching.never[:, None] | rules.always[last])
    always &= (matching.never | always[:, first, None]) & matching.safe
    fresh = rules.fresh & (matching.never | (rules.fresh[first] if ends else rules.fresh.all()))
    return rules.unconditional(always, fresh)


def _before_tokens(effect: FindsTokens, rules: Rules) -> Rules:
    spellings = list(effect.spellings)
    first_chars, last_chars = {text[0] for text in spellings}, {text[-1] for text in spellings}
    # Letters, digits and non-ASCII characters are told apart only as groups.
    groups: dict[tuple[str, bool, bool], int] = {}
    labels = np.zeros(ANYTHING + 1, np.uint8)
    for char in sorted(set("".join(spellings))):
        kind = "letter" if char.isalpha() else "digit" if char.isdigit() else char
        key = (kind if char.isascii() else "other", char in first_chars, char in last_chars)
        if ord(char) < PLANE:
            labels[ord(char)] = groups.setdefault(key, len(groups) + 1)
    labels[ANYTHING] = len(groups) + 1
    joined = _square(neighbours(effect.spellings, labels.tobytes())).copy()
    joined[-1] = joined.any(axis=0)
    starts = np.array([False, *(key[1] for key in groups), True])
    ends = np.array([False, *(key[2] for key in groups), True])

    spaces = letters = np.zeros(ANYTHING + 1, np.uint16)
    if effect.lstrip or effect.rstrip:
        spaces = labels_of(whitespace().table(), anything=1)
    if effect.single_word:
        letters = labels_of(word_characters().table(), anything=1)
    rules, numbers = rules.refined(4 * labels.astype(np.uint16) + 2 * spaces + letters)
    group, space, letter = numbers // 4, numbers & 2 > 0, numbers & 1 > 0
    starts, ends = starts[group], ends[group]
    unsafe = joined[np.ix_(group, group)] | np.outer(ends, letter) | np.outer(letter, starts)
    if effect.lstrip:
        unsafe |= np.outer(space, space | starts)
    if effect.rstrip:
        ends = ends | space
        unsafe |= np.outer(ends, space)
    unsafe |= np.outer(ends, ~rules.fresh)
    solid, leading = rules.solid & ~starts & ~space, rules.leading & ~ends
    return rules.limited(~unsafe)._replace(solid=solid, leading=leading)


def _with_set(rules: Rules, codes: Codes) -> tuple[Rules, Flags]:
    """Give some characters classes of their own, and say which those are."""
    labels: Labels = np.zeros(ANYTHING + 1, np.uint8)
    labels[codes[codes < PLANE]] = 1
    rules, members = rules.refined(labels)
    return rules, members == 1


def _is_real(rules: Rules) -> Flags:
    flags: Flags = np.arange(len(rules.solid)) != rules.anything
    return flags


def _codes(characters: str) -> Codes:
    return np.array([ord(char) for char in characters], np.uint32)


def _square(flags: bytearray) -> Flags:
    side = round(len(flags) ** 0.5)
    return np.frombuffer(flags, np.bool_).reshape(side, side)

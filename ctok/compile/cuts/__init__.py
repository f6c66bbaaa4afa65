"""Proves where raw text can be cut, so that its chunks can be encoded apart and cached.

The proof runs backwards. `rules` holds what is known to be safe for the rest of the pipeline,
`effects` carries that back through one stage, and `table` packs the result for the scanner.
"""

import string

from ctok.compile.cuts.effects import before, rules_of_model
from ctok.compile.cuts.rules import Rules
from ctok.compile.cuts.table import scanner_tables
from ctok.compile.steps import Effect, FindsTokens, Separates, Step
from ctok_core.engine.cutter import Cutter
from ctok_core.vocabulary import Vocabulary

# Spellings with no more kinds of ASCII punctuation than this, such as [CLS], cost few cuts.
_HARMLESS_MARKS = 3


def compile_cutter(steps: list[Step], has_words: bool, model: Separates | None = None) -> Cutter:
    effects = [effect for step in steps for effect in step.effects]
    finders = _plain_token_finders(effects)
    without_tokens = _before_all(effects[len(finders) :], rules_of_model(has_words, model))
    tables = scanner_tables(_before_all(effects[: len(finders)], without_tokens))
    spellings = [text for finder in finders for text in finder.spellings]
    if len(set("".join(spellings)) & set(string.punctuation)) <= _HARMLESS_MARKS:
        return Cutter(*tables)
    return Cutter(*tables, Cutter(*scanner_tables(without_tokens)), Vocabulary(spellings))


def _before_all(effects: list[Effect], rules: Rules) -> Rules:
    for effect in reversed(effects):
        rules = before(effect, rules).simplified()
    return rules


def _plain_token_finders(effects: list[Effect]) -> list[FindsTokens]:
    """Return the leading effects that touch nothing but the spellings of tokens in the raw text."""
    finders = []
    for effect in effects:
        if not isinstance(effect, FindsTokens):
            break
        if effect.single_word or effect.lstrip or effect.rstrip:
            break
        finders.append(effect)
    return finders

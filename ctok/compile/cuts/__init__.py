"""Proves where raw text can be cut, so that its chunks can be encoded apart and cached.

The proof runs backwards. `rules` holds what is known to be safe for the rest of the pipeline,
`effects` carries that back through one stage, and `table` packs the result for the scanner.
"""

from ctok.compile.cuts.effects import before, rules_of_model
from ctok.compile.cuts.table import make_cutter
from ctok.compile.steps import Separates, Step
from ctok_core.engine.cutter import Cutter


def compile_cutter(steps: list[Step], has_words: bool, model: Separates | None = None) -> Cutter:
    rules = rules_of_model(has_words, model)
    for step in reversed(steps):
        for effect in reversed(step.effects):
            rules = before(effect, rules).simplified()
    return make_cutter(rules)

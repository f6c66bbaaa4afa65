"""The characters that a vocabulary starts from."""

from collections import Counter
from typing import NamedTuple

from ctok.spec.part import BYTE_ALPHABET
from ctok.training.recipe import Recipe
from ctok_core.training.forms import count_forms
from ctok_core.training.words import WordCounts


class Alphabet(NamedTuple):
    tokens: list[str]  # the reserved tokens, the characters, then those with a prefix or suffix
    symbols: dict[tuple[int, bool, bool], int]  # the id of each form that `count_forms` found
    counts: dict[str, int]  # of each chosen character, by code point
    as_bytes: bool
    total: int  # characters in the corpus


def covering(counts: Counter[str], coverage: float) -> list[str]:
    """Return the fewest items that make up this share of the total, commonest first."""
    kept, total = [], counts.total()
    left_out = total
    for item in sorted(counts, key=lambda item: (-counts[item], item)):
        if coverage < 1 and total - left_out >= coverage * total:
            break
        kept.append(item)
        left_out -= counts[item]
    return kept


def make_alphabet(
    words: WordCounts, recipe: Recipe, as_bytes: bool, coverage: float, required: str
) -> Alphabet:
    forms = count_forms(words, as_bytes)
    spell = BYTE_ALPHABET.__getitem__ if as_bytes else chr
    counts: Counter[str] = Counter()
    for (code, _, _), count in forms.items():
        counts[spell(code)] += count
    characters = {c: counts[c] for c in sorted({*covering(counts, coverage), *required})}

    def marked(character: str, follows: bool, ends: bool) -> str:
        return recipe.prefix * follows + character + recipe.suffix * ends

    spelled = {
        form: marked(spell(form[0]), *form[1:]) for form in forms if spell(form[0]) in characters
    }
    everywhere = {marked(c, a, b) for c in required for a in (False, True) for b in (False, True)}
    with_marks = sorted({*spelled.values(), *everywhere})
    tokens = list(dict.fromkeys([*recipe.reserved, *characters, *with_marks]))
    ids = {token: token_id for token_id, token in enumerate(tokens)}
    symbols = {form: ids[token] for form, token in spelled.items()}
    return Alphabet(tokens, symbols, characters, as_bytes, counts.total())


def check_room(size: int, needed: int, recipe: Recipe) -> None:
    if size < needed:
        reserved = len(recipe.reserved)
        remedies = "" if recipe.byte_level else ", or lower character_coverage"
        remedies += ", or turn byte_fallback off" * recipe.byte_fallback
        raise ValueError(
            f"vocab_size is {size:,}, but the alphabet takes {needed - reserved:,} ids and the"
            f" special{' and byte' * recipe.byte_fallback} tokens {reserved:,};"
            f" raise it to at least {needed:,}{remedies}"
        )

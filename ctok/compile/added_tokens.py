"""Compiles added tokens into the stage that finds them."""

import struct
from collections.abc import Mapping

from ctok.compile.steps import FindsTokens, Step
from ctok.spec import AddedToken
from ctok.unicode.sets import EMPTY, whitespace, word_characters
from ctok_core.stages.added_tokens import AddedTokens
from ctok_core.vocabulary import Vocabulary

_RULE = struct.Struct("=i4?")


def compile_added_tokens(tokens: Mapping[str, AddedToken]) -> list[Step]:
    """Take the tokens by the text that they match."""
    if not tokens:
        return []
    rules = b"".join(
        _RULE.pack(token.id, token.special, token.single_word, token.lstrip, token.rstrip)
        for token in tokens.values()
    )
    effect = FindsTokens(
        Vocabulary(list(tokens)),
        single_word=any(token.single_word for token in tokens.values()),
        lstrip=any(token.lstrip for token in tokens.values()),
        rstrip=any(token.rstrip for token in tokens.values()),
    )
    spaces = whitespace() if effect.lstrip or effect.rstrip else EMPTY
    letters = word_characters() if effect.single_word else EMPTY
    stage = AddedTokens(effect.spellings, rules, spaces.table(), letters.table())
    return [Step(stage, (effect,), None)]

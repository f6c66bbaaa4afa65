"""To the spec of a rank file."""

from msgspec.structs import replace

from ctok.formats import rank_file
from ctok.formats.conversion import dialects, some
from ctok.formats.conversion.comparing import differences, has_every_byte, is_byte_level, steps
from ctok.formats.conversion.merges import effective_merges, merges_from_ranks, rank_differences
from ctok.formats.openai import R50K_PATTERN
from ctok.spec import Spec, models
from ctok.spec.part import BYTE_ALPHABET, Regex
from ctok.spec.pre_tokenizers import ByteLevel, Split
from ctok_core.vocabulary import Vocabulary


def convert(spec: Spec) -> tuple[Spec, list[str]]:
    model = spec.model
    if not isinstance(model, models.BPE | models.RankedBPE) or not is_byte_level(spec):
        raise ValueError("a rank file holds byte-level BPE only; save a tokenizer.json")
    pattern, changes = pattern_of(spec)
    vocabulary = model.vocabulary
    if isinstance(model, models.BPE):
        vocabulary = _ranks(spec, model, changes)
    ranked = rank_file.spec_of(vocabulary, pattern, special_tokens_of(spec))
    return ranked, changes + differences(replace(spec, pre_tokenizer=ranked.pre_tokenizer), ranked)


def special_tokens_of(spec: Spec) -> dict[str, int]:
    """tiktoken has no other kind of added token."""
    return {token.content: token.id for token in spec.added_tokens if token.id is not None}


def pattern_of(spec: Spec) -> tuple[str, list[str]]:
    """Return the pattern that tiktoken needs beside the file, and how it may split differently."""
    parts = steps(spec.pre_tokenizer)
    match parts:
        case [ByteLevel(add_prefix_space=False, use_regex=use_regex)]:
            return R50K_PATTERN if use_regex else r"[\s\S]+", []
        case [
            Split(Regex() as regex, behavior, invert),
            ByteLevel(add_prefix_space=False, use_regex=False),
        ] if (behavior, invert) == ("Removed", True) or (
            behavior == "Isolated" and dialects.leaves_no_gaps(regex)
        ):
            return dialects.translate(regex, "tiktoken"), []
    regexes = (part.pattern for part in parts if isinstance(part, Split))
    patterns = [dialects.translate(r, "tiktoken") for r in regexes if isinstance(r, Regex)]
    names = " + ".join(type(part).__name__ for part in parts)
    change = f"tiktoken keeps the matches of one pattern, which is not what {names} does here"
    return "|".join([*patterns, R50K_PATTERN]), [change]


def _ranks(spec: Spec, model: models.BPE, changes: list[str]) -> Vocabulary:
    """Return the tokens that the model can give. Their ids will be their ranks."""
    if model.continuing_subword_prefix or model.end_of_word_suffix:
        raise ValueError("a rank file cannot mark word starts or ends; save a tokenizer.json")
    listed = effective_merges(model)
    made = {left + right for left, right in listed}
    added = {token.content for token in spec.added_tokens}
    alphabet = set(BYTE_ALPHABET)
    ranks = {
        token: token_id
        for token, token_id in model.vocabulary.items()
        if alphabet.issuperset(token)
        and (len(token) == 1 or token in made or (model.ignore_merges and token not in added))
    }
    implied = merges_from_ranks(ranks)
    changes += rank_differences(listed, ranks, implied)
    missed = [token for token in ranks if len(token) > 1 and token not in implied]
    if missed and not model.ignore_merges:
        changes.append(f"tiktoken would take {some(missed)} as whole words, which no merges make")
    if not has_every_byte(spec):
        changes.append("some bytes have no token, and tiktoken fails on text with those")
    return Vocabulary(ranks)

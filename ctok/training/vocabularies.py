"""From word counts to a model, for each algorithm, and from the model to a whole spec."""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple

from msgspec.structs import replace

from ctok.formats.conversion.to_tokenizers import EXACT_SCORE_STEP
from ctok.spec import Spec, models, normalizers
from ctok.spec.models import PieceKind
from ctok.spec.part import BYTE_ALPHABET, BYTE_PIECES, SPACE_MARK, Regex
from ctok.training.alphabet import check_room, covering, make_alphabet
from ctok.training.merging import Merge, Merged, Merging
from ctok.training.progress import Report
from ctok.training.recipe import Recipe
from ctok.training.templates import renumbered
from ctok.training.unigram import train_unigram
from ctok_core.models.merges import Merges
from ctok_core.training.words import WordCounts
from ctok_core.vocabulary import Vocabulary

Score = Literal["likelihood", "frequency"]

# In characters of up to four bytes, with room for marks in the 4,096 bytes that a token may have.
LONGEST_TOKEN = 1000


class Settings(NamedTuple):
    size: int
    min_frequency: int | None
    max_token_length: int | None
    character_coverage: float
    score: Score
    threads: int
    trace: Callable[[Merge], object] | None
    report: Report
    owns_words: bool  # whether training may empty the word counts


def train_spec(words: WordCounts, as_bytes: bool, recipe: Recipe, settings: Settings) -> Spec:
    """`as_bytes` says that the words are yet to be spelled in the byte alphabet."""
    model: models.Model
    if recipe.end_symbol:
        words, recipe = _with_end_symbol(words, recipe)
    if recipe.algorithm in ("bpe", "wordpiece"):
        merged = _merge(words, as_bytes, recipe, settings)
        model = (_bpe if recipe.algorithm == "bpe" else _wordpiece)(merged, recipe)
    else:
        words = _spelled(words) if as_bytes else words
        model = (_unigram if recipe.algorithm == "unigram" else _frequent)(words, recipe, settings)
    spec = renumbered(recipe.pipeline, model.vocabulary.__getitem__)
    added = tuple(replace(token, id=None) for token in spec.added_tokens)
    return replace(spec, model=model, added_tokens=added)


def _with_end_symbol(words: WordCounts, recipe: Recipe) -> tuple[WordCounts, Recipe]:
    """The normalizer that appends the symbol backtracks, so counting went without it."""
    append = normalizers.Replace(Regex(r"(?<=\S)(?!\S)"), recipe.end_symbol)
    before = recipe.pipeline.normalizer
    normalizer = normalizers.Sequence((before, append)) if before else append
    return (
        WordCounts({word + recipe.end_symbol: count for word, count in words.items()}),
        recipe._replace(pipeline=replace(recipe.pipeline, normalizer=normalizer)),
    )


def _spelled(words: WordCounts) -> WordCounts:
    return WordCounts(
        {word.encode().decode("latin-1").translate(BYTE_ALPHABET): n for word, n in words.items()}
    )


def _required_characters(recipe: Recipe) -> str:
    """Without these, some text would not decode to itself."""
    if recipe.byte_level:
        return BYTE_ALPHABET
    return SPACE_MARK * recipe.marks_spaces


def _merge(words: WordCounts, as_bytes: bool, recipe: Recipe, settings: Settings) -> Merged:
    required = _required_characters(recipe)
    alphabet = make_alphabet(words, recipe, as_bytes, settings.character_coverage, required)
    check_room(settings.size, len(alphabet.tokens), recipe)
    longest = settings.max_token_length or LONGEST_TOKEN
    merging = Merging(
        words, alphabet, recipe.prefix, recipe.suffix, settings.size, longest, settings.report
    )
    by_likelihood = settings.score == "likelihood"
    if by_likelihood and settings.min_frequency is None:
        return merging.run_by_likelihood(settings.trace)
    return merging.run(
        settings.min_frequency or 1, by_likelihood, settings.trace, consume=settings.owns_words
    )


def _bpe(merged: Merged, recipe: Recipe) -> models.Model:
    old = recipe.pipeline.model
    if recipe.is_sentencepiece:
        first = len(merged.tokens) - len(merged.merged_ids) // 12
        scores = [min(first - 1 - token_id, 0) for token_id in range(len(merged.tokens))]
        return _sentencepiece(merged.tokens, scores, "bpe", recipe)
    vocabulary = Vocabulary(merged.tokens)
    return models.BPE(
        vocabulary,
        Merges(vocabulary, merged.merged_ids),
        recipe.unk_token,
        recipe.prefix or None,
        recipe.suffix or None,
        fuse_unk=getattr(old, "fuse_unk", False),
        byte_fallback=recipe.byte_fallback,
    )


def _wordpiece(merged: Merged, recipe: Recipe) -> models.Model:
    old = recipe.pipeline.model
    model = old if isinstance(old, models.WordPiece) else models.WordPiece({})
    return replace(
        model,
        vocab=merged.tokens,
        unk_token=recipe.unk_token,
        continuing_subword_prefix=recipe.prefix,
    )


def _unigram(words: WordCounts, recipe: Recipe, settings: Settings) -> models.Model:
    # tokenizers looks for every token in the text, so a byte's name must lose to its letters.
    letters = "".join(sorted(set("".join(BYTE_PIECES * recipe.byte_fallback))))
    required = _required_characters(recipe) + letters
    alphabet = make_alphabet(words, recipe, False, settings.character_coverage, required)
    check_room(settings.size, len(alphabet.tokens), recipe)
    pieces, scores = train_unigram(
        words,
        alphabet.counts,
        settings.size - len(recipe.reserved),
        max_token_length=settings.max_token_length,
        reserved=recipe.reserved,
        threads=settings.threads,
        progress=settings.report,
    )
    # Every format stores such scores exactly, and every library adds them exactly.
    scores = [round(score / EXACT_SCORE_STEP) * EXACT_SCORE_STEP for score in scores]
    losing = math.floor(min(scores, default=0)) - 1
    matched = {token.content for token in recipe.pipeline.added_tokens}
    tokens = [*recipe.reserved, *pieces]
    scores = [0 if token in matched else losing * len(token) for token in recipe.reserved] + scores
    if recipe.is_sentencepiece:
        return _sentencepiece(tokens, scores, "unigram", recipe)
    unk_id = recipe.reserved.index(recipe.unk_token)
    return models.Unigram(tokens, scores, unk_id, recipe.byte_fallback)


def _sentencepiece(
    tokens: list[str], scores: Sequence[float], algorithm: Literal["bpe", "unigram"], recipe: Recipe
) -> models.Model:
    kinds = dict.fromkeys(recipe.reserved, PieceKind.CONTROL)
    kinds |= dict.fromkeys(BYTE_PIECES * recipe.byte_fallback, PieceKind.BYTE)
    kinds[recipe.unk_token or ""] = PieceKind.UNKNOWN
    return replace(
        recipe.pipeline.model,
        vocab=tokens,
        scores=scores,
        kinds=bytes(kinds.values()).ljust(len(tokens), bytes([PieceKind.NORMAL])),
        algorithm=algorithm,
        byte_fallback=recipe.byte_fallback,
        other_fields=b"",
    )


def _frequent(words: WordCounts, recipe: Recipe, settings: Settings) -> models.Model:
    """Keep the commonest words, which for the algorithm "char" are single characters."""
    if settings.size <= len(recipe.reserved):
        raise ValueError(
            f"vocab_size is {settings.size}, and the special tokens take {len(recipe.reserved)}"
            " ids; raise it"
        )
    counts, floor = Counter(dict(words.items())), settings.min_frequency or 1
    common = (
        word
        for word in covering(counts, settings.character_coverage)
        if counts[word] >= floor and len(word) <= (settings.max_token_length or LONGEST_TOKEN)
    )
    tokens = list(dict.fromkeys([*recipe.reserved, *common]))[: settings.size]
    kind = models.Characters if recipe.algorithm == "char" else models.WordLevel
    return kind(Vocabulary(tokens), recipe.unk_token or "")

"""`ctok.train` and `ctok.count_words`."""

import operator
import warnings
from collections.abc import Callable, Iterable, Mapping

from ctok.corpus.reading import Corpus, Format
from ctok.corpus.sources import FilePath
from ctok.spec import AddedToken, Spec
from ctok.spec.normalizers import Normalizer
from ctok.spec.part import check_choice
from ctok.tokenizer import Tokenizer
from ctok.training.counting import WordFinder
from ctok.training.defaults import Algorithm, Style
from ctok.training.merging import Merge
from ctok.training.progress import progress_bar
from ctok.training.recipe import make_recipe
from ctok.training.vocabularies import LONGEST_TOKEN, Score, Settings, train_spec
from ctok_core.engine.pool import thread_count
from ctok_core.training.words import WordCounts
from ctok_core.vocabulary import ID_LIMIT

DEFAULT_VOCAB_SIZE = 32_000


class SmallVocabularyWarning(UserWarning):
    """The corpus did not hold enough to fill the vocabulary."""


def train(
    algorithm: Algorithm,
    texts: Iterable[str] | Mapping[str, int] | None = None,
    *,
    files: FilePath | Iterable[FilePath] | None = None,
    format: Format | None = None,
    field: str = "text",
    vocab_size: int | None = None,
    like: Tokenizer | None = None,
    style: Style | None = None,
    normalizer: Normalizer | None = None,
    special_tokens: Iterable[str | AddedToken] | None = None,
    unk_token: str | None = None,
    byte_fallback: bool | None = None,
    span_spaces: bool = False,
    end_of_word_suffix: str | None = None,
    end_of_word_symbol: str | None = None,
    min_frequency: int | None = None,
    max_token_length: int | None = None,
    character_coverage: float = 1.0,
    score: Score | None = None,
    threads: int | None = None,
    progress: bool | None = None,
    trace: Callable[[Merge], object] | None = None,
) -> Tokenizer:
    """Train a "bpe", "wordpiece", "unigram", "char" or "word" tokenizer.

    `texts` is an iterable of strings, a mapping of strings to counts, or a result of
    `count_words`. Each line or record of `files` is a text. docs/training.md explains every option.
    """
    recipe = make_recipe(
        algorithm,
        like=_spec_of(like),
        style=style,
        normalizer=normalizer,
        special_tokens=special_tokens,
        unk_token=unk_token,
        byte_fallback=byte_fallback,
        span_spaces=span_spaces,
        end_of_word_suffix=end_of_word_suffix,
        end_of_word_symbol=end_of_word_symbol,
    )
    _check_range("vocab_size", vocab_size, 1, ID_LIMIT)
    _check_range("min_frequency", min_frequency, 0, 2**64 - 1)
    _check_range("max_token_length", max_token_length, 1, LONGEST_TOKEN)
    if not 0 < character_coverage <= 1:
        raise ValueError(f"character_coverage must be above 0, at most 1, not {character_coverage}")
    if trace is not None and not callable(trace):
        raise TypeError("trace takes a function to call with each merge, such as print")
    for name, given, algorithms in (
        ("score", score is not None, ("wordpiece", "bpe")),
        ("trace", trace is not None, ("wordpiece", "bpe")),
        ("min_frequency", min_frequency is not None, ("wordpiece", "bpe", "char", "word")),
        ("character_coverage", character_coverage < 1, ("wordpiece", "bpe", "unigram", "char")),
    ):
        if given and algorithm not in algorithms:
            raise ValueError(f"{name} has no meaning for {algorithm}; leave it out")
    if score is None:
        score = "likelihood" if algorithm == "wordpiece" else "frequency"
    check_choice("score", score, Score)
    if vocab_size is None and algorithm != "char":
        vocab_size = DEFAULT_VOCAB_SIZE
    threads = thread_count(threads)

    finder = WordFinder(recipe)
    words = finder.count(texts, _corpus(files, format, field), threads, progress)
    if not words:
        raise ValueError("the corpus is empty, or holds only special tokens and dropped characters")
    with progress_bar(
        progress, "Training", "step" if algorithm == "unigram" else "token"
    ) as report:
        settings = Settings(
            vocab_size or ID_LIMIT,
            min_frequency,
            max_token_length,
            character_coverage,
            score,
            threads,
            trace,
            report,
            owns_words=words is not texts,
        )
        spec = train_spec(words, finder.keeps_bytes, recipe, settings)
    del words
    if vocab_size and (size := spec.model.vocabulary.size) < vocab_size:
        warnings.warn(
            f"the corpus gives only {size:,} of the {vocab_size:,} tokens asked for;"
            f" add text or lower vocab_size{' or min_frequency' * bool(min_frequency)}",
            SmallVocabularyWarning,
            stacklevel=2,
        )
    return Tokenizer.from_spec(spec)


def count_words(
    texts: Iterable[str] | Mapping[str, int] | None = None,
    *,
    files: FilePath | Iterable[FilePath] | None = None,
    format: Format | None = None,
    field: str = "text",
    algorithm: Algorithm = "bpe",
    like: Tokenizer | None = None,
    style: Style | None = None,
    normalizer: Normalizer | None = None,
    special_tokens: Iterable[str | AddedToken] | None = None,
    unk_token: str | None = None,
    span_spaces: bool = False,
    threads: int | None = None,
    progress: bool | None = None,
) -> WordCounts:
    """Count the words that `train` would find with the same options.

    Results can be pickled, added up with `+` or `sum`, and given to `train` in place of texts.
    """
    recipe = make_recipe(
        algorithm,
        like=_spec_of(like),
        style=style,
        normalizer=normalizer,
        special_tokens=special_tokens,
        unk_token=unk_token,
        span_spaces=span_spaces,
    )
    return WordFinder(recipe).count(
        texts, _corpus(files, format, field), thread_count(threads), progress
    )


def _spec_of(like: Tokenizer | None) -> Spec | None:
    if like is not None and not isinstance(like, Tokenizer):
        raise TypeError(f"like takes a Tokenizer, as in like=ctok.load({like!r:.60})")
    return None if like is None else like.spec


def _check_range(name: str, value: int | None, least: int, most: int) -> None:
    if value is None:
        return
    if not hasattr(value, "__index__"):
        raise TypeError(f"{name} must be an integer, not {value!r:.60}")
    if not least <= operator.index(value) <= most:
        raise ValueError(f"{name} must be from {least:,} to {most:,}, not {value:,}")


def _corpus(
    files: FilePath | Iterable[FilePath] | None, format: Format | None, field: str
) -> Corpus | None:
    return None if files is None else Corpus(files, format=format, field=field, keep_newlines=True)

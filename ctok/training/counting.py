"""From a corpus to the counts of its words."""

import operator
import os
import zlib
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice

import msgspec

from ctok.compile.cuts import compile_cutter
from ctok.compile.pipeline import compile_steps, splits_text
from ctok.compile.pre_tokenizers import compile_pre_tokenizer
from ctok.corpus.blocks import Block
from ctok.corpus.reading import Corpus
from ctok.spec import Spec, models, pre_tokenizers
from ctok.spec.part import SPACE_MARK, Regex, parts_of
from ctok.training.progress import progress_bar
from ctok.training.recipe import Recipe
from ctok_core.engine.rows import Texts
from ctok_core.stages.chain import Chain
from ctok_core.training.counter import WordCounter
from ctok_core.training.words import WordCounts

_BYTES_PER_THREAD = 256 << 10
_COUNTED_TEXTS_AT_ONCE = 20_000


class WordFinder:
    """Finds the words within which a recipe's tokens are learned."""

    def __init__(self, recipe: Recipe) -> None:
        spec = recipe.pipeline
        parts = parts_of(spec.pre_tokenizer)
        # Spelling bytes as characters would double the size of most non-ASCII words.
        self.keeps_bytes = bool(parts) and isinstance(parts[-1], pre_tokenizers.ByteLevel)
        if splitter := _training_splitter(recipe):
            parts.insert(len(parts) - self.keeps_bytes, splitter)
        self._spec = Spec(
            models.WordLevel({}),
            spec.normalizer,
            pre_tokenizers.Sequence(tuple(parts)),
            added_tokens=spec.added_tokens,
        )
        self._label = f"{zlib.crc32(msgspec.msgpack.encode([spec.normalizer, parts])):08x}"

    def count(
        self,
        texts: Iterable[str] | Mapping[str, int] | None,
        corpus: Corpus | None,
        threads: int,
        progress: bool | None,
    ) -> WordCounts:
        if (texts is None) == (corpus is None):
            raise TypeError("give either texts or files=, and not both")
        if isinstance(texts, str | bytes | os.PathLike):
            raise TypeError(
                "texts takes an iterable of str; wrap one text in a list, or use files="
            )
        if isinstance(texts, WordCounts):
            if texts.pipeline not in (None, self._label):
                raise ValueError(
                    "these words were counted for another pipeline;"
                    " give count_words the same algorithm and options as train"
                )
            return texts

        words = WordCounts(pipeline=self._label)
        counter = self._counter(words, threads)
        batch_size = _BYTES_PER_THREAD * threads
        total = None
        sizes: Iterable[int] = ()
        if corpus is not None:
            total = corpus.stored_size
            sizes = (_add_block(counter, block) for block in corpus.blocks(batch_size))
        elif isinstance(texts, Mapping):
            sizes = _add_counted(counter, texts)
        elif texts is not None:
            sizes = (_add_texts(counter, batch) for batch in _in_batches(texts, batch_size))
        with progress_bar(progress, "Counting", "B") as report:
            done = 0
            for size in sizes:
                done += size
                report(done, total)
        counter.finish()
        return words

    def _counter(self, words: WordCounts, threads: int) -> WordCounter:
        compiled, _ = compile_steps(self._spec)
        if self.keeps_bytes:
            compiled.pop()
        stages = Chain(step.stage for step in compiled)
        return WordCounter(words, stages, compile_cutter(compiled, has_words=True), threads)


def _training_splitter(recipe: Recipe) -> pre_tokenizers.PreTokenizer | None:
    """Return the split that training needs beyond the pipeline's own, if any."""
    if recipe.algorithm == "char":
        return pre_tokenizers.FixedLength(1)
    if splits_text(compile_pre_tokenizer(recipe.pipeline.pre_tokenizer)):
        if recipe.span_spaces:
            raise ValueError(
                "span_spaces needs a pipeline that does not split words:"
                " train unigram, or bpe with style='sentencepiece'"
            )
        return None
    if recipe.algorithm == "word":
        raise ValueError("like= does not split text into words; leave it out")
    # As sentencepiece does, keep letters, digits and punctuation apart. Its pieces cannot hold a
    # NUL, and a mark that is not a space would decode as one; both fall back to bytes.
    space = SPACE_MARK if recipe.marks_spaces else " "
    barred = rf"\x00{SPACE_MARK}" if recipe.is_sentencepiece else ""
    blank = rf"\s{space}"
    letters = rf"{space}?[\p{{L}}\p{{M}}]+"
    pattern = (
        rf"(?:{letters}){'+' * recipe.span_spaces}|{space}?\p{{N}}+"
        rf"|{space}?[^{blank}{barred}\p{{L}}\p{{M}}\p{{N}}]+|[{blank}]+(?![^{blank}])|[{blank}]+"
    )
    return pre_tokenizers.Split(Regex(pattern), "Removed", invert=True)


def _add_texts(counter: WordCounter, texts: list[str]) -> int:
    counter.add_texts(Texts(texts))
    return sum(map(len, texts))


def _add_counted(counter: WordCounter, counted: Mapping[str, int]) -> Iterator[int]:
    items = iter(counted.items())
    while batch := dict(islice(items, _COUNTED_TEXTS_AT_ONCE)):
        for text, count in batch.items():
            if not hasattr(count, "__index__") or not 0 <= operator.index(count) < 2**64:
                raise ValueError(
                    f"the count of {text!r:.60} is {count!r:.60},"
                    " not an integer from 0 to 2**64 - 1"
                )
        counter.add_texts(Texts(batch), list(batch.values()))
        yield sum(map(len, batch))


def _add_block(counter: WordCounter, block: Block) -> int:
    block.apply(counter.add_texts)
    return block.stored_size


def _in_batches(texts: Iterable[str], batch_size: int) -> Iterator[list[str]]:
    batch: list[str] = []
    size = 0
    for text in texts:
        if not isinstance(text, str):
            raise TypeError(
                f"every text must be a str, but one is {type(text).__name__}: {text!r:.60}"
            )
        batch.append(text)
        size += len(text) + 64  # about what a str costs besides its characters
        if size >= batch_size:
            yield batch
            batch, size = [], 0
    yield batch

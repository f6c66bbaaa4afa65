"""Unigram training: seed a large vocabulary, then estimate probabilities and prune in turn.

Arrays have an item for each of the lattice's pieces, after an unused one: first the alphabet,
then the longer pieces.
"""

from collections.abc import Callable, Collection, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ctok_core.training.seed import Seeds
from ctok_core.training.unigram import expected_counts, substitute_scores
from ctok_core.training.unigram_lattice import Lattice
from ctok_core.training.words import WordCounts

Floats = NDArray[np.floating[Any]]

DEFAULT_MAX_TOKEN_LENGTH = 16
# How many longer pieces there are for each one wanted: as seeds, and after each pruning by loss.
# The last cut goes by count, as in SentencePiece: that gives fewer tokens on unseen text.
SEED_SURPLUS = 6
SURPLUSES = (3.75, 2.4, 1.5)


def train_unigram(
    words: WordCounts,
    alphabet: Mapping[str, int],
    size: int,
    *,
    max_token_length: int | None = None,
    reserved: Collection[str] = (),
    threads: int = 1,
    progress: Callable[[int, int], object] | None = None,
) -> tuple[list[str], list[float]]:
    """Return `size` pieces, likeliest first, and their log-probabilities.

    `alphabet` has the count of each character to keep, and `size` has room for them. A small corpus
    gives fewer. No piece is spelt like one of `reserved`, the vocabulary's special and byte tokens.
    `progress` is told the steps done and their total.
    """
    alphabet = {letter: count for letter, count in alphabet.items() if letter not in reserved}
    wanted = size - len(alphabet)
    if not alphabet:
        return [], []
    report = progress or (lambda done, total: None)
    steps = len(SURPLUSES) + 3
    report(0, steps)

    trainer = Trainer(words, alphabet, threads)
    trainer.seed(wanted + len(reserved), max_token_length or DEFAULT_MAX_TOKEN_LENGTH)
    report(1, steps)
    trainer.estimate(passes=2)
    report(2, steps)
    for done, surplus in enumerate(SURPLUSES, 3):
        limit = int(surplus * wanted) + len(reserved)
        if len(trainer.counts[trainer.longer]) > limit:
            trainer.keep_best(trainer.losses(), limit)
            trainer.estimate(passes=1)
        report(done, steps)

    taken = set(reserved)
    allowed = np.array([False, *(piece not in taken for piece in trainer.lattice.pieces())])
    limit = min(wanted, int(allowed[trainer.longer].sum()))
    trainer.keep_best(np.where(allowed, trainer.counts, -np.inf), limit)
    trainer.estimate(passes=2)
    report(steps, steps)

    counts = trainer.counts[1:]
    order = np.argsort(-counts, kind="stable")
    pieces = trainer.lattice.pieces()
    return [pieces[i] for i in order.tolist()], np.log(counts[order] / counts.sum()).tolist()


def best(values: Floats, count: int) -> NDArray[np.bool_]:
    """Mark the `count` highest values. Of equal ones, the first win."""
    if not 0 < count < len(values):
        return np.full(len(values), count > 0)
    threshold = np.partition(values, -count)[-count]
    marked: NDArray[np.bool_] = values > threshold
    marked[np.flatnonzero(values == threshold)[: count - marked.sum()]] = True
    return marked


def prior(occurrences: Floats) -> Floats:
    """Return the count that a piece gets on top of its expected one.

    Without it EM gives everything to whole words, and their stems are pruned before they are
    needed. The form was chosen by counting tokens on unseen text.
    """
    return np.sqrt(np.maximum(occurrences, 1)) / 2


class Trainer:
    """A lattice and the estimated count of each of its pieces."""

    def __init__(self, words: WordCounts, alphabet: Mapping[str, int], threads: int) -> None:
        self.lattice = Lattice(words, "".join(alphabet))
        occurrences = np.array([0, *alphabet.values()], float)
        self.priors = prior(occurrences)
        self.counts: Floats = occurrences + self.priors
        self.longer = slice(len(self.counts), None)
        self.threads = threads

    def seed(self, wanted: int, max_length: int) -> None:
        """Add the repeated substrings that cover the most text."""
        seeds = Seeds(self.lattice, max_length, 2, self.threads)
        limit = SEED_SURPLUS * wanted
        if len(seeds) < wanted:
            # Substrings seen once say little about other text, so they only fill the gap.
            del seeds
            seeds, limit = Seeds(self.lattice, max_length, 1, self.threads), wanted
        counts, lengths = np.frombuffer(seeds.counts_and_lengths(), np.float32).reshape(-1, 2).T
        covered = (counts - 0.99) * lengths  # a first occurrence only breaks ties
        chosen = best(covered, limit)
        seeds.plant(chosen.tobytes())
        self.priors = np.concatenate([self.priors, prior(counts[chosen])])
        self.counts = np.concatenate([self.counts, covered[chosen]])

    def probabilities(self) -> Floats:
        probabilities: Floats = self.counts / self.counts[1:].sum()
        return probabilities

    def estimate(self, passes: int) -> None:
        """Run expectation-maximization."""
        for _ in range(passes):
            counts = expected_counts(self.lattice, self.probabilities().tobytes(), self.threads)
            self.counts = np.frombuffer(counts) + self.priors

    def losses(self) -> Floats:
        """Return the log-likelihood lost if each piece gave way to its best substitute."""
        scores = np.log(self.probabilities())
        substitutes = np.frombuffer(substitute_scores(self.lattice, scores.tobytes(), self.threads))
        losses: Floats = self.counts * (scores - substitutes)
        return losses

    def keep_best(self, values: Floats, count: int) -> None:
        """Keep the alphabet and `count` longer pieces."""
        kept = np.ones(len(values), bool)
        kept[self.longer] = best(values[self.longer], count)
        self.lattice.keep(kept.tobytes())
        self.counts, self.priors = self.counts[kept], self.priors[kept]

"""Asks the core what it does with a text, and spells out its answers."""

import math
from collections.abc import Iterable, Iterator
from itertools import accumulate, groupby

from ctok.explain.decisions import Edge, Lattice, Match, Matching, Merge, Merging, Path, Stage, Word
from ctok.explain.explanation import Explanation
from ctok.sampling import algorithm_of
from ctok.spec import Special, models
from ctok.spec.part import BYTE_ALPHABET
from ctok.tokenizer import Tokenizer
from ctok_core.alternatives.inspection import Inspector
from ctok_core.models.bpe import BPE
from ctok_core.models.unigram import Unigram
from ctok_core.stages.chain import Chain

LONGEST_TEXT = 100_000
PATHS_SHOWN = 5


def explain(tokenizer: Tokenizer, text: str, special: Special | None) -> Explanation:
    if isinstance(text, str) and len(text) > LONGEST_TEXT:
        raise ValueError(
            f"the text has {len(text):,} characters, and explain takes {LONGEST_TEXT:,};"
            " pass the part that you want to see"
        )
    ids = tokenizer.encode(text, special=special)
    text = Chain(()).rewrite(text)  # as the core reads surrogates
    reader = _Reader(tokenizer, text, special)
    before, after = tokenizer._template.around_single()
    tokens = tokenizer.tokenize(text, special=special)
    return Explanation(
        algorithm_of(tokenizer.spec.model),
        text,
        tokenizer.normalize(text),
        list(reader.stages()),
        list(reader.words(tokens)),
        [*reader.spell(before), *tokens, *reader.spell(after)],
        ids,
    )


class _Reader:
    def __init__(self, tokenizer: Tokenizer, text: str, special: Special | None) -> None:
        self.tokenizer, self.text = tokenizer, text
        self.inspector = Inspector(tokenizer, text, special)
        self.compiled = tokenizer._compiled
        self.core = self.compiled.driver.pipeline.model

    def spell(self, ids: Iterable[int]) -> list[str]:
        return [self.tokenizer.id_to_token(token_id) or "" for token_id in ids]

    def stages(self) -> Iterator[Stage]:
        stages, earlier = [], [self.text] if self.text else []
        for part, steps in groupby(self.compiled.steps, lambda step: step.part):
            stages += [step.stage for step in steps]
            pieces = [piece[0] for piece in Chain(stages).pieces(self.text, self.inspector.special)]
            if pieces != earlier:
                yield Stage("added tokens" if part is None else type(part).__name__, pieces)
            earlier = pieces

    def words(self, tokens: list[str]) -> Iterator[Word]:
        pieces = self.compiled.driver.pipeline.stages.pieces(self.text, self.inspector.special)
        done = 0
        for index, (word, start, end, added) in enumerate(pieces):
            ids = [token_id for token_id, _, _ in self.inspector.tokens(index)]
            decided = self.decisions(index, word) if added is None else "an added token"
            if added is None and self.compiled.reads_bytes:
                word = word.encode().decode("latin-1").translate(BYTE_ALPHABET)
            yield Word(word, start, end, tokens[done : done + len(ids)], ids, decided)
            done += len(ids)

    def decisions(self, index: int, word: str) -> Merging | Matching | Lattice | str:
        model = self.tokenizer.spec.model
        if isinstance(self.core, BPE):
            return self.merging(index, word) or "found whole in the vocabulary, with no merging"
        if isinstance(self.core, Unigram):
            return self.lattice(index, word)
        if not isinstance(model, models.WordPiece):
            return "looked up in the vocabulary"
        if len(word) > model.max_input_chars_per_word:
            return f"longer than {model.max_input_chars_per_word} characters, so unknown"
        matches, places = self.inspector.matches(index), _places(word)
        reached = places[matches[-1][2]] if matches else 0
        return Matching(
            [Match(model.vocabulary.token(i) or "", places[start]) for i, start, _ in matches],
            None if reached == len(word) else reached,
        )

    def merging(self, index: int, word: str) -> Merging | None:
        if (found := self.inspector.merges(index)) is None:
            return None
        # The core's own vocabulary has spare ids for characters that occur only inside tokens.
        owner = self.tokenizer.spec.model if self.compiled.reads_bytes else self.core
        (symbols, merges), data = found, word.encode()

        def spell(token_id: int) -> str:
            return owner.vocabulary.token(token_id) or ""

        return Merging(
            [data[start:end].decode() if i is None else spell(i) for i, start, end in symbols],
            [Merge(rank, spell(a), spell(b), spell(ab), at) for rank, at, a, b, ab in merges],
        )

    def lattice(self, index: int, word: str) -> Lattice:
        found, best, log_total = self.inspector.lattice(index, PATHS_SHOWN)
        places = _places(word)
        edges = [Edge(places[start], places[end], i, score) for i, start, end, score in found]
        paths = [
            Path(self.spell(i for i, _, _ in tokens), score, math.exp(min(score - log_total, 0)))
            for tokens, score in best
        ]
        return Lattice(edges, paths, _edges_under(best[0][0], edges, places))


def _places(word: str) -> dict[int, int]:
    """Map the byte offset of each character, and of the end, to its index."""
    offsets = accumulate((len(character.encode()) for character in word), initial=0)
    return {offset: index for index, offset in enumerate(offsets)}


def _edges_under(
    tokens: list[tuple[int, int, int]], edges: list[Edge], places: dict[int, int]
) -> list[Edge]:
    """Return the edges of a path. Unknown ones have since been fused, or spelled as bytes."""
    taken = {(token_id, places.get(start), places.get(end)) for token_id, start, end in tokens}
    known = {edge for edge in edges if (edge.id, edge.start, edge.end) in taken}
    covered = {at for edge in known for at in range(edge.start, edge.end)}
    return [e for e in edges if e in known or (e.id is None and e.start not in covered)]

"""The records of what the stages and the model did. Positions count characters."""

from typing import NamedTuple


class Stage(NamedTuple):
    """A normalizer, a pre-tokenizer or the search for added tokens, and the pieces it left."""

    name: str
    pieces: list[str]


class Merge(NamedTuple):
    rank: int
    left: str
    right: str
    token: str
    position: int  # of its first symbol among the word's first symbols


class Merging(NamedTuple):
    """BPE's first symbols, and its merges in the order that it made them."""

    symbols: list[str]
    merges: list[Merge]


class Match(NamedTuple):
    token: str
    start: int


class Matching(NamedTuple):
    """WordPiece's longest matches. Where none was found, the whole word became unknown."""

    matches: list[Match]
    failed_at: int | None


class Edge(NamedTuple):
    start: int
    end: int
    id: int | None  # None for an unknown character
    log_prob: float


class Path(NamedTuple):
    tokens: list[str]
    log_prob: float
    probability: float  # its share among all paths through the word


class Lattice(NamedTuple):
    """Every Unigram piece found in the word, and the best paths through them, best first."""

    edges: list[Edge]
    paths: list[Path]
    best_edges: list[Edge]


class Word(NamedTuple):
    """A pre-token or an added token, as the model sees it, and its span in the original text."""

    text: str
    start: int
    end: int
    tokens: list[str]
    ids: list[int]
    decisions: Merging | Matching | Lattice | str  # a sentence where the model had no choice

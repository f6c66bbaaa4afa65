"""Puts decisions into words, as labelled rows of tokens that any view can lay out."""

from collections.abc import Iterator, Sequence
from itertools import groupby, zip_longest
from typing import NamedTuple

from ctok.explain.decisions import Edge, Lattice, Matching, Merging, Word

# Showing the whole word after each merge takes room that grows with its length squared.
MOST_SYMBOLS_REPEATED = 32


class Chip(NamedTuple):
    text: str
    detail: str = ""  # an id or a score
    faint: bool = False


class Row(NamedTuple):
    label: str
    chips: list[Chip]
    note: str = ""  # any of the user's text in it has been through repr()


class Section(NamedTuple):
    title: str  # as for a note
    rows: list[Row]
    lattice: tuple[str, Lattice] | None = None  # and its word, for each view to show in its way


def visible(text: str) -> str:
    """Escape as repr() does all that is invisible or steers the display, but not quotes."""
    return "".join(repr(character)[1:-1] for character in text)


def chips(texts: Sequence[str], ids: Sequence[int] = ()) -> list[Chip]:
    return [Chip(text, detail) for text, detail in zip_longest(texts, map(str, ids), fillvalue="")]


def word_section(word: Word, algorithm: str, text: str) -> Section:
    title = f"{algorithm}: {word.text!r}"
    if (source := text[word.start : word.end]) != word.text:
        title += f" from {source!r}"
    result = Row("tokens", chips(word.tokens, word.ids))
    match word.decisions:
        case Merging() as merging:
            return Section(title, [*_merging_rows(merging), result])
        case Matching() as matching:
            return Section(title, [*_matching_rows(matching, word.text), result])
        case Lattice() as lattice:
            return Section(title, [*_path_rows(lattice), result], (word.text, lattice))
        case reason:
            return Section(title, [result._replace(note=reason)])


def edge_label(edge: Edge) -> str:
    return f"{edge.log_prob:.1f}" + " unknown" * (edge.id is None)


def edge_rows(word: str, lattice: Lattice) -> Iterator[Row]:
    """List the lattice, for a view that cannot draw it."""
    best = set(lattice.best_edges)
    for start, edges in groupby(lattice.edges, lambda edge: edge.start):
        found = [Chip(word[start : e.end], edge_label(e), e not in best) for e in edges]
        yield Row(f"pieces at {start}", found)


def _merging_rows(merging: Merging) -> Iterator[Row]:
    yield Row("symbols", chips(merging.symbols))
    symbols = dict(enumerate(merging.symbols))
    for merge in merging.merges:
        shown = [Chip(merge.token)]
        if len(merging.symbols) <= MOST_SYMBOLS_REPEATED:
            del symbols[min(at for at in symbols if at > merge.position)]
            symbols[merge.position] = merge.token
            shown = [Chip(text, faint=at != merge.position) for at, text in symbols.items()]
        yield Row(f"rank {merge.rank}", shown, f"{merge.left!r} + {merge.right!r}")


def _matching_rows(matching: Matching, word: str) -> Iterator[Row]:
    for match in matching.matches:
        yield Row(f"longest at {match.start}", [Chip(match.token)])
    if (at := matching.failed_at) is not None:
        note = "no piece starts this, so the whole word is unknown"
        yield Row(f"failed at {at}", [Chip(word[at:], faint=True)], note)


def _path_rows(lattice: Lattice) -> Iterator[Row]:
    for place, path in enumerate(lattice.paths):
        note = f"probability {path.probability:.3g}, score {path.log_prob:.2f}"
        yield Row(f"runner-up {place}" if place else "best path", chips(path.tokens), note)

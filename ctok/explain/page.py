"""Lays an explanation out as HTML, with Unigram's lattice as inline SVG."""

from collections.abc import Iterable, Iterator
from html import escape
from itertools import accumulate

from ctok.explain.decisions import Edge, Lattice
from ctok.explain.rows import Chip, Row, Section, edge_label, visible

# In pixels.
_CELL, _LETTER, _LANE, _HEADER, _MARGIN = 38, 9, 34, 34, 5
# A drawing ends at the first place past this many characters that no piece spans.
_CHARACTERS_PER_DRAWING = 8

_STYLE = """
.ctok { font: 14px/1.5 system-ui, sans-serif; color: #1d2330; background: #fff; padding: 4px 16px }
.ctok section { border-top: 1px solid #dfe3ea; padding: 10px 0; overflow-x: auto }
.ctok section:first-of-type { border-top: 0 }
.ctok h3 { font-size: 14px; margin: 0 0 6px; white-space: pre-wrap; overflow-wrap: anywhere }
.ctok .row { display: flex; gap: 12px; align-items: baseline }
.ctok .label { flex: 0 0 11em; color: #5a6475; overflow-wrap: anywhere }
.ctok .note { display: inline-block; margin-left: 10px; color: #5a6475; white-space: pre-wrap }
.ctok .chip, .ctok svg { font-family: ui-monospace, Menlo, Consolas, monospace }
.ctok .chip { display: inline-block; margin: 1px 3px 1px 0; padding: 0 4px; border-radius: 4px;
  white-space: break-spaces; overflow-wrap: anywhere; background: #cfe3ff }
.ctok .chip:nth-child(5n+2) { background: #ffe2bd }
.ctok .chip:nth-child(5n+3) { background: #cdf0cd }
.ctok .chip:nth-child(5n+4) { background: #ffd3e2 }
.ctok .chip:nth-child(5n) { background: #e2d6ff }
.ctok .row .chip.faint { background: #f0f2f5; color: #5a6475 }
.ctok .chip small { display: inline-block; margin-left: 6px; color: #4a5363; font-style: italic }
.ctok svg { display: inline-block; vertical-align: top; margin-bottom: 8px; font-size: 13px }
.ctok svg text { text-anchor: middle; fill: #1d2330; white-space: pre }
.ctok svg .score { font-size: 10px; fill: #4a5363 }
.ctok svg line { stroke: #dfe3ea }
.ctok svg circle { fill: #5a6475 }
.ctok svg rect { fill: #f0f2f5; stroke: #c3c9d4 }
.ctok svg rect.best { fill: #cfe3ff; stroke: #2f6fd0; stroke-width: 1.5 }
.ctok svg rect.unknown { stroke: #c0392b; stroke-dasharray: 4 2 }
"""


def document(sections: Iterable[Section]) -> str:
    return (
        '<!doctype html>\n<html lang="en">\n<head>\n<meta charset="utf-8">\n'
        '<meta name="viewport" content="width=device-width">\n<title>ctok explain</title>\n'
        f"</head>\n<body>\n{fragment(sections)}\n</body>\n</html>"
    )


def fragment(sections: Iterable[Section]) -> str:
    body = "\n".join(map(_section, sections))
    return (
        f'<div class="ctok tex2jax_ignore mathjax_ignore"><style>{_STYLE}</style>\n{body}\n</div>'
    )


def _section(section: Section) -> str:
    drawings = "".join(_drawings(*section.lattice)) if section.lattice else ""
    rows = "\n".join(map(_row, section.rows))
    return f"<section><h3>{escape(section.title)}</h3>{drawings}\n{rows}</section>"


def _row(row: Row) -> str:
    note = f'<span class="note">{escape(row.note)}</span>' if row.note else ""
    return (
        f'<div class="row"><div class="label">{escape(row.label)}</div>'
        f"<div>{''.join(map(_chip, row.chips))}{note}</div></div>"
    )


def _chip(chip: Chip) -> str:
    detail = f"<small>{escape(chip.detail)}</small>" if chip.detail else ""
    return f'<span class="chip{" faint" * chip.faint}">{escape(visible(chip.text))}{detail}</span>'


def _drawings(word: str, lattice: Lattice) -> Iterator[str]:
    """Draw a long lattice in stretches, which wrap like words."""
    best = set(lattice.best_edges)
    stretch: list[Edge] = []
    first = reach = 0
    for edge in lattice.edges:
        if edge.start >= reach >= first + _CHARACTERS_PER_DRAWING:
            yield _drawing(word, first, reach, stretch, best)
            stretch, first = [], reach
        stretch.append(edge)
        reach = max(reach, edge.end)
    yield _drawing(word, first, reach, stretch, best)


def _drawing(word: str, first: int, end: int, edges: list[Edge], best: set[Edge]) -> str:
    """Put a bar under the characters of each piece, with the best path in the top lane."""
    widths = {at: _width(visible(word[at])) for at in range(first, end)}
    for edge in edges:
        if edge.id is None:
            widths[edge.start] = max(widths[edge.start], _width(edge_label(edge)) * 3 // 4)
    xs = dict(enumerate(accumulate(widths.values(), initial=_MARGIN), first))
    lane_ends, bars = [end], []
    for edge in edges:
        lane = 0
        if edge not in best:
            free = (lane for lane, taken in enumerate(lane_ends) if taken <= edge.start)
            lane = next(free, len(lane_ends))
            lane_ends[lane : lane + 1] = [edge.end]
        bars.append(_bar(word, edge, xs[edge.start], xs[edge.end], lane))
    height = _HEADER + _LANE * len(lane_ends)
    nodes = (
        f'<line x1="{x}" y1="16" x2="{x}" y2="{height}"/><circle cx="{x}" cy="16" r="3"/>'
        for x in xs.values()
    )
    letters = (_text(visible(word[at]), xs[at] + width // 2, 21) for at, width in widths.items())
    return (
        f'<svg width="{xs[end] + _MARGIN}" height="{height}" role="img" aria-label="Lattice">'
        f"{''.join([*nodes, *letters, *bars])}</svg>"
    )


def _width(text: str) -> int:
    return max(_CELL, _LETTER * len(text) + 2 * _MARGIN)


def _bar(word: str, edge: Edge, left: int, right: int, lane: int) -> str:
    top, middle = _HEADER + _LANE * lane, (left + right) // 2
    kind = "best" * (lane == 0) + " unknown" * (edge.id is None)
    return (
        f'<rect class="{kind}" x="{left + 2}" y="{top}" width="{right - left - 4}"'
        f' height="{_LANE - 4}" rx="5"/>'
        + _text(visible(word[edge.start : edge.end]), middle, top + 14)
        + _text(edge_label(edge), middle, top + 26, "score")
    )


def _text(text: str, x: int, y: int, kind: str = "piece") -> str:
    return f'<text class="{kind}" x="{x}" y="{y}">{escape(text)}</text>'

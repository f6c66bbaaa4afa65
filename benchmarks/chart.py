"""Turn a report of run.py into an SVG chart, and print its figures as Markdown tables.

A model's family is told from its name, by the patterns in FAMILIES.
"""

import argparse
import math
import re
import sys
from collections.abc import Iterable, Sequence
from html import escape
from pathlib import Path
from typing import NamedTuple

from rows import geometric_mean

from ctok.atomic import atomic_write

WORKLOADS = {
    "batch": "Batch, first pass",
    "steady": "Batch, second pass",
    "lists": "A document a call",
    "short": "A line a call",
    "padded": "Padded arrays",
    "offsets": "Offsets",
    "decode": "Decoding",
    "load": "Loading",
}
BYTE_LEVEL = "Byte-level BPE"
# A pattern for the start of a model's name, and a colour that shows on white and on black.
FAMILIES = {
    BYTE_LEVEL: ("gpt|cl100k|o200k|deepseek|smollm|qwen|roberta|modernbert", "#2f8fdd"),
    "SentencePiece BPE": ("mistral", "#cc6fa8"),
    "WordPiece": ("m?bert", "#e08a00"),
    "Unigram": ("t5|xlm", "#12a37f"),
    "Other": ("", "#8c8c8c"),
}
INK = "#757d87"
WIDTH, LEFT, RIGHT, TOP, LINE_HEIGHT = 800, 150, 730, 72, 40

ROW = re.compile(rf"({'|'.join(WORKLOADS)}) (\S+)(?: (\S+))? +(\d+\.\d+)x  (.+)")
FIGURE = re.compile(r"(\w+)(\*?) ([\d.]+)(?: \((\w+) MiB\))?")


class Figure(NamedTuple):
    library: str
    star: str
    value: str
    mebibytes: str


class Row(NamedTuple):
    work: str
    model: str
    corpus: str
    ratio: float
    figures: list[Figure]  # the fastest first

    @property
    def family(self) -> str:
        return next(
            name for name, (start, _) in FAMILIES.items() if re.match(start, self.model.lower())
        )

    @property
    def place(self) -> str:
        return f"{self.model}, {self.corpus}" if self.corpus else self.model


def read_report(path: Path) -> list[Row]:
    """Other lines are passed over. Of two rows with one label, the later counts."""
    rows = {}
    for line in path.read_text(encoding="utf-8-sig").splitlines():
        if found := ROW.fullmatch(line.strip()):
            work, model, corpus, ratio, rest = found.groups("")
            figures = [Figure(*parts) for parts in FIGURE.findall(rest)]
            rows[work, model, corpus] = Row(work, model, corpus, float(ratio), figures)
    return list(rows.values())


def by_workload(rows: list[Row]) -> dict[str, list[Row]]:
    groups = {work: [row for row in rows if row.work == work] for work in WORKLOADS}
    return {work: group for work, group in groups.items() if group}


def mean(rows: Iterable[Row]) -> float:
    return geometric_mean([row.ratio for row in rows])


def text(x: float, y: float, content: str, anchor: str = "start", weight: int = 400) -> str:
    style = f'text-anchor="{anchor}" font-weight="{weight}"'
    return f'<text x="{x:.1f}" y="{y:.1f}" {style}>{escape(content)}</text>'


def upright(x: float, top: float, bottom: float, style: str) -> str:
    return f'<path d="M{x:.1f} {top}V{bottom}" stroke="{INK}" {style}/>'


def dot(x: float, y: float, family: str) -> str:
    colour = FAMILIES[family][1]
    return f'<circle cx="{x:.1f}" cy="{y:.1f}" r="3.5" fill="{colour}" fill-opacity=".8"/>'


def draw(rows: list[Row]) -> str:
    groups = by_workload(rows)
    families = [name for name in FAMILIES if any(row.family == name for row in rows)]
    powers = [math.log2(row.ratio) for row in rows if row.ratio]
    low, high = min([0, *powers]) - 0.25, max([1, *powers]) + 0.25
    bottom = TOP + LINE_HEIGHT * len(groups)

    def position(ratio: float) -> float:
        """A row that scored 0 stands at the left edge."""
        return LEFT + (RIGHT - LEFT) * ((math.log2(ratio) if ratio else low) - low) / (high - low)

    title = "ctok's speed over that of the fastest peer, for each model and corpus"
    parts = [f"<title>{title}</title>", text(8, 20, title, weight=600)]
    x = 12.0
    for family in families:
        parts += [dot(x, 42, family), text(x + 10, 46.5, family)]
        x += 36 + 7 * len(family)
    parts += [upright(x, 35, 49, 'stroke-width="3"'), text(x + 10, 46.5, "Geometric mean")]
    parts.append(text(WIDTH - 8, TOP - 4, "Mean", "end"))
    for power in range(math.ceil(low), math.floor(high) + 1):
        x = position(2**power)
        style = {0: "", 1: 'stroke-dasharray="4 3"'}.get(power, 'stroke-opacity=".2"')
        parts += [upright(x, TOP, bottom, style), text(x, bottom + 18, f"{2**power:g}×", "middle")]
    for line, (work, group) in enumerate(groups.items()):
        top = TOP + LINE_HEIGHT * line
        middle = top + LINE_HEIGHT // 2
        if line % 2 == 0:
            size = f'width="{WIDTH}" height="{LINE_HEIGHT}"'
            parts.append(f'<rect y="{top}" {size} fill-opacity=".08"/>')
        parts.append(text(8, middle + 4.5, WORKLOADS[work]))
        for row in group:  # each family has a lane, so that fewer dots hide one another
            lane = families.index(row.family) - (len(families) - 1) / 2
            parts.append(dot(position(row.ratio), middle + 7 * lane, row.family))
        parts.append(upright(position(mean(group)), middle - 16, middle + 16, 'stroke-width="3"'))
        parts.append(text(WIDTH - 8, middle + 4.5, f"{mean(group):.1f}×", "end", 600))
    opening = (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" viewBox="0 0 {WIDTH}'
        f' {bottom + 28}" font-family="system-ui, sans-serif" font-size="13" fill="{INK}">'
    )
    return "\n".join([opening, *parts, "</svg>\n"])


def table(header: Sequence[str], lines: Iterable[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(line)} |" for line in [header, ["---"] * len(header), *lines])


def summary_table(rows: list[Row]) -> str:
    lines = []
    for work, group in by_workload(rows).items():
        byte_level = [row for row in group if row.family == BYTE_LEVEL]
        worst = min(group, key=lambda row: row.ratio)
        means = [f"{mean(part):.2f}×" if part else "" for part in (group, byte_level)]
        lines.append([f"`{work}`", *means, f"{worst.ratio:.2f}× ({worst.place})"])
    return table(["Workload", "Geometric mean", f"{BYTE_LEVEL} alone", "Worst row"], lines)


def ratio_table(rows: list[Row]) -> str:
    """`load` has no corpus, so it stands in a model's first line."""
    works = list(by_workload(rows))
    first_corpus = {row.model: row.corpus for row in reversed(rows) if row.corpus}
    cells: dict[tuple[str, str], dict[str, str]] = {}
    for row in rows:
        place = row.model, row.corpus or first_corpus.get(row.model, "")
        cells.setdefault(place, {})[row.work] = f"{row.ratio:.2f}"
    lines = ([*place, *(found.get(work, "") for work in works)] for place, found in cells.items())
    return table(["Model", "Corpus", *(f"`{work}`" for work in works)], lines)


def batch_table(rows: list[Row]) -> str:
    lines = []
    for row in by_workload(rows).get("batch", []):
        failed = Figure("ctok", "", "failed", "")
        own = next((figure for figure in row.figures if figure.library == "ctok"), failed)
        peer = next(figure for figure in row.figures if figure.library != "ctok")
        name = peer.library + (" (other ids)" if peer.star else "")
        lines.append(
            [row.model, row.corpus, name, own.value, peer.value, own.mebibytes, peer.mebibytes]
        )
    header = ["Model", "Corpus", "Fastest peer", "ctok MB/s", "Peer MB/s", "ctok MiB", "Peer MiB"]
    return table(header, lines)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("report", type=Path, help="what run.py printed")
    parser.add_argument("--output", type=Path, help="the SVG file to write")
    options = parser.parse_args()
    rows = read_report(options.report)
    if not rows:
        sys.exit(f"{options.report} has no rows; give a file of what run.py printed")
    if options.output:
        with atomic_write(options.output) as file:
            file.write(draw(rows).encode())
    print(summary_table(rows), ratio_table(rows), batch_table(rows), sep="\n\n")


if __name__ == "__main__":
    main()

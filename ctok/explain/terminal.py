"""Lays an explanation out as text: tokens in colours, or else in quotes."""

import os
import sys
from collections.abc import Iterable, Iterator

from ctok.explain.rows import Chip, Section, edge_rows, visible

# Black on pale backgrounds, which reads on light and dark terminals alike.
_TOKEN_STYLES = [f"38;5;16;48;5;{color}" for color in (153, 223, 157, 218, 183)]
_BOLD, _FAINT = "1", "2"


def wants_color() -> bool:
    if os.environ.get("NO_COLOR") or os.environ.get("TERM") == "dumb":
        return False
    return sys.stdout is not None and sys.stdout.isatty()


def render(sections: Iterable[Section], color: bool) -> str:
    return "\n\n".join("\n".join(_lines(section, color)) for section in sections)


def _lines(section: Section, color: bool) -> Iterator[str]:
    rows = [*(edge_rows(*section.lattice) if section.lattice else ()), *section.rows]
    width = max(len(row.label) for row in rows)
    yield _styled(section.title, _BOLD, color)
    for row in rows:
        shown = " ".join(_chip(chip, index, color) for index, chip in enumerate(row.chips))
        note = _styled(f"({row.note})", _FAINT, color) if row.note else ""
        yield f"  {row.label:{width}}  {shown}  {note}".rstrip(" ")


def _chip(chip: Chip, index: int, color: bool) -> str:
    style = _FAINT if chip.faint else _TOKEN_STYLES[index % len(_TOKEN_STYLES)]
    text = _styled(visible(chip.text) if color else repr(chip.text), style, color)
    return text + _styled(f":{chip.detail}", _FAINT, color) if chip.detail else text


def _styled(text: str, style: str, color: bool) -> str:
    return f"\x1b[{style}m{text}\x1b[0m" if color else text

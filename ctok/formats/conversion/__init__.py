"""Turning a spec into the nearest one that a format can hold.

Each `convert` returns that spec, and a sentence for every way in which its ids may differ. What a
format cannot hold at all is a ValueError. Whether a special token's spelling is matched in text
belongs to the call, so it never counts as a difference.
"""


def accepted(changes: list[str], allow_changes: bool) -> list[str]:
    if changes and not allow_changes:
        raise ValueError(
            "this format would give some texts other ids:\n"
            + "".join(f"- {change}.\n" for change in changes)
            + "To save it anyway, pass allow_changes=True (--allow-changes to `ctok convert`)."
        )
    return changes


def some(tokens: list[str]) -> str:
    """Name the first few of these tokens."""
    more = f" and {len(tokens) - 3:,} more" if len(tokens) > 3 else ""
    return ", ".join(map(repr, tokens[:3])) + more

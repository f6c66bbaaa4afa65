"""A regular expression with its dialect, flags and case folding already resolved."""

from collections.abc import Iterator

import msgspec

from ctok.unicode.sets import CharSet


class Concat(msgspec.Struct):
    items: list["Node"]


class Choice(msgspec.Struct):
    items: list["Node"]  # earlier ones win


class Repeat(msgspec.Struct):
    body: "Node"
    least: int
    most: int | None
    lazy: bool = False


class Atomic(msgspec.Struct):
    """Keeps the first way in which its body matches. Possessive repeats are written so."""

    body: "Node"


class Look(msgspec.Struct):
    body: "Node"
    negative: bool = False
    behind: bool = False


class Capture(msgspec.Struct):
    body: "Node"
    number: int


class Backreference(msgspec.Struct):
    number: int


Node = CharSet | Concat | Choice | Repeat | Atomic | Look | Capture | Backreference


def walk(tree: Node) -> Iterator[Node]:
    pending = [tree]
    while pending:
        yield (node := pending.pop())
        if isinstance(node, Concat | Choice):
            pending += node.items
        elif not isinstance(node, CharSet | Backreference):
            pending.append(node.body)


def may_be_empty(node: Node) -> bool:
    match node:
        case CharSet():
            return False
        case Concat(items):
            return all(map(may_be_empty, items))
        case Choice(items):
            return any(map(may_be_empty, items))
        case Repeat(body, least):
            return least == 0 or may_be_empty(body)
        case Atomic(body) | Capture(body):
            return may_be_empty(body)
    return True


def is_empty_in_places(node: Node) -> bool:
    """Return whether the surrounding text may decide if the node matches empty text.

    Oniguruma ends a repeat at an empty round, though required rounds are left; others go on.
    """
    return may_be_empty(node) and any(
        isinstance(part, Atomic | Look | Backreference) for part in walk(node)
    )


def empty_comes_last(node: Node) -> bool:
    """Return whether the node matches empty text only after trying everything else.

    Engines disagree on how a repeat goes on after an empty round, except in this case.
    """
    if not may_be_empty(node):
        return True
    match node:
        case Concat(items):
            return all(map(empty_comes_last, items))
        case Choice(items):
            return not any(map(may_be_empty, items[:-1])) and empty_comes_last(items[-1])
        case Repeat(body, lazy=False) | Atomic(body) | Capture(body):
            return empty_comes_last(body)
    return False

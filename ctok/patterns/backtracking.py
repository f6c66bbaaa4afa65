"""Runs the patterns that no DFA expresses with the `regex` package.

That package has a Unicode version of its own, so it gets no class by name. It reads the text
with each character replaced by the number of its class, which also keeps its sets small.
"""

import time

import numpy as np
import regex

from ctok.patterns.alphabet import Alphabet, set_bits
from ctok.patterns.tree import (
    Atomic,
    Backreference,
    Capture,
    Choice,
    Concat,
    Look,
    Node,
    Repeat,
    walk,
)
from ctok.unicode.sets import CharSet

MAX_SIZE = 200_000  # ranges and groups, with required repeats written out as `regex` does
SECONDS_PER_PIECE = 2.0
SECONDS_PER_CHARACTER = 2e-5


class Backtracker:
    def __init__(self, tree: Node, alphabet: Alphabet, description: str) -> None:
        self.description = description
        self.alphabet = alphabet
        # A backreference compares characters, not classes.
        self.reads_classes = not any(isinstance(node, Backreference) for node in walk(tree))
        self.size = 0
        self.compiled = regex.compile(self.translate(tree, 1), regex.V0, cache_pattern=False)

    def translate(self, node: Node, copies: int) -> str:
        self.grow(copies)
        match node:
            case CharSet():
                if self.reads_classes:
                    node = CharSet.of(set_bits(self.alphabet.masks[node]))
                ranges = node.edges.reshape(-1, 2).tolist()
                self.grow(copies * len(ranges))
                members = "".join(rf"\U{start:08x}-\U{end - 1:08x}" for start, end in ranges)
                return f"[{members}]" if members else "(?!)"
            case Concat(items):
                return "".join(self.translate(item, copies) for item in items)
            case Choice(items):
                return f"(?:{'|'.join(self.translate(item, copies) for item in items)})"
            case Repeat(body, least, most, lazy):
                inner = self.translate(body, copies * (least + 1))
                return f"(?:{inner}){{{least},{'' if most is None else most}}}{'?' * lazy}"
            case Atomic(body):
                return f"(?>{self.translate(body, copies)})"
            case Look(body, negative, behind):
                return f"(?{'<' * behind}{'!' if negative else '='}{self.translate(body, copies)})"
            case Capture(body):
                return f"({'?:' * self.reads_classes}{self.translate(body, copies)})"
            case Backreference(number):
                return rf"\g<{number}>"

    def grow(self, size: int) -> None:
        self.size += size
        if self.size > MAX_SIZE:
            raise ValueError("it is too large once its classes and repeats are written out")

    def find(self, text: str) -> bytes:
        """Return the matches as uint32 pairs of UTF-8 offsets."""
        codes = np.frombuffer(text.encode("utf-32-le"), "<u4")
        subject = text
        if self.reads_classes:
            labels = self.alphabet.labels[self.alphabet.starts.searchsorted(codes, "right") - 1]
            subject = labels.astype("<u4").tobytes().decode("utf-32-le", "surrogatepass")
        edges = self.match_edges(subject)
        if text.isascii():
            return np.array(edges, np.uint32).tobytes()
        offsets = np.zeros(len(codes) + 1, np.uint32)
        offsets[1:] = np.searchsorted([0, 0x80, 0x800, 0x10000], codes, "right").cumsum()
        return offsets[edges].tobytes()

    def match_edges(self, text: str) -> list[int]:
        allowed = SECONDS_PER_PIECE + SECONDS_PER_CHARACTER * len(text)
        deadline = time.thread_time() + allowed
        edges: list[int] = []
        position = 0
        try:
            while position <= len(text):
                left = max(deadline - time.thread_time(), 0)
                for found in self.compiled.finditer(text, position, concurrent=False, timeout=left):
                    start, end = found.span()
                    if start == end:
                        break
                    edges += start, end
                else:
                    break
                # An empty match counts unless it touches another, and then the search moves on.
                if edges[-1:] != [end]:
                    edges += start, end
                position = end + 1
        except TimeoutError:
            raise ValueError(
                f"{self.description} backtracked for over {allowed:.0f} s on {len(text):,}"
                " characters; simplify the pattern, or encode the text in parts"
            ) from None
        return edges

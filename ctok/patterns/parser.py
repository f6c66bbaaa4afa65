"""Parses the patterns of tokenizers (Oniguruma) and of tiktoken (fancy-regex)."""

from itertools import groupby

from ctok.patterns.cases import caseless_text, cases_of, with_expansions
from ctok.patterns.classes import DIGITS, ClassReader
from ctok.patterns.tree import (
    Atomic,
    Backreference,
    Capture,
    Choice,
    Concat,
    Look,
    Node,
    Repeat,
    empty_comes_last,
    is_empty_in_places,
    walk,
)
from ctok.spec.part import Pattern, Regex
from ctok.unicode.sets import EVERYTHING, CharSet

MAX_LENGTH = 20_000
MAX_COUNT = 100_000  # Oniguruma's own limit

NEWLINE = CharSet([10, 11])
TEXT_START = Look(EVERYTHING, negative=True, behind=True)
TEXT_END = Look(EVERYTHING, negative=True)
LOOKS = {"=": (False, False), "!": (True, False), "<=": (False, True), "<!": (True, True)}
REPEATS = {"*": (0, None), "+": (1, None), "?": (0, 1)}


def parse(pattern: Pattern) -> Node:
    if len(pattern if isinstance(pattern, str) else pattern.pattern) > MAX_LENGTH:
        raise ValueError(f"it is longer than {MAX_LENGTH:,} characters")
    if isinstance(pattern, str):
        return Concat([CharSet.of([ord(char)]) for char in pattern])
    parser = Parser(pattern)
    tree = parser.choice()
    if parser.skip(")"):
        parser.fail("a ) closes no group")
    return tree


class Parser(ClassReader):
    """Literal characters stay `str` until their neighbours are known, for the sake of ß."""

    def __init__(self, regex: Regex) -> None:
        super().__init__(regex)
        self.group_count = 0
        self.group_names: dict[str, int] = {}
        self.closed_groups: set[int] = set()
        self.looks_behind = False

    def choice(self) -> Node:
        self.descend()
        items = [self.sequence()]
        while self.skip("|"):
            items.append(self.sequence())
        self.depth -= 1
        return Choice(items) if len(items) > 1 else items[0]

    def sequence(self) -> Node:
        atoms: list[Node | str] = []
        while self.skip_ignored() and not self.sees("|", ")"):
            atom = self.repeats(self.atom())
            # In tiktoken's dialect the flags can change in mid-sequence.
            atoms.append(atom if self.oniguruma else self.resolve(atom))
        items: list[Node] = []
        for is_text, run in groupby(atoms, lambda atom: isinstance(atom, str)):
            if is_text and "i" in self.flags and not self.looks_behind:
                items += caseless_text("".join(map(str, run)))
            else:
                items += map(self.resolve, run)
        return items[0] if len(items) == 1 else Concat(items)

    def resolve(self, atom: Node | str) -> Node:
        if not isinstance(atom, str):
            return atom
        if "i" not in self.flags:
            return CharSet([ord(atom), ord(atom) + 1])
        expands = self.oniguruma and not self.looks_behind
        return caseless_text(atom)[0] if expands else cases_of(atom)

    def skip_ignored(self) -> bool:
        """Pass comments and free spacing, and return whether anything is left."""
        spaces = " \t\n\r\f" if self.oniguruma else " \t\n\r"
        while True:
            if self.skip("(?#"):
                while (char := self.take()) != ")":
                    if char == "\\":
                        self.take()
            elif "x" in self.flags and self.skip("#"):
                self.position = self.text.find("\n", self.position) + 1 or len(self.text)
            elif "x" not in self.flags or not self.take_while(spaces):
                return self.position < len(self.text)

    def counts(self) -> tuple[int, int | None] | None:
        """Read a quantifier, if there is one. A brace that starts none is literal."""
        if self.sees("*", "+", "?"):
            return REPEATS[self.take()]
        start = self.position
        if self.skip("{"):
            least = self.take_while(DIGITS)
            has_comma = self.skip(",")
            most = self.take_while(DIGITS) if has_comma else least
            if "x" in self.flags and not self.oniguruma and not self.sees("}"):
                self.fail("free spacing inside braces is not supported")
            if max(int(least or 0), int(most or 0)) > MAX_COUNT:
                self.fail(f"a repeat count is above {MAX_COUNT:,}")
            if (least or most or (has_comma and not self.oniguruma)) and self.skip("}"):
                if most and int(most) < int(least or 0):
                    self.fail("the counts of a repeat are in the wrong order")
                return int(least or 0), int(most) if most else None
        self.position = start
        return None

    def repeats(self, atom: Node | str) -> Node | str:
        depth = self.depth
        while self.skip_ignored():
            start = self.position
            if (counts := self.counts()) is None:
                break
            self.descend()
            if self.oniguruma:  # {2}? is an optional {2}, and {1,3}+ a repeated {1,3}
                braces = self.text[start] == "{"
                lazy = (not braces or "," in self.text[start : self.position]) and self.skip("?")
                possessive = not braces and not lazy and self.skip("+")
            else:
                if self.depth > depth + 1:
                    self.fail("a repeat of a repeat needs a group")
                self.skip_ignored()
                lazy = self.skip("?") != ("U" in self.flags)
                possessive = self.skip("+")
            atom = Repeat(self.resolve(atom), *counts, lazy)
            if atom.most not in (0, 1) and not empty_comes_last(atom.body):
                self.fail("a repeat of something that prefers to match nothing is not supported")
            if atom.least > 1 and is_empty_in_places(atom.body):
                self.fail("required repeats of what is empty only in places are not supported")
            atom = Atomic(atom) if possessive else atom
        self.depth = depth
        return atom

    def atom(self) -> Node | str:
        if self.sees("*", "+", "?", "{") and self.counts():
            self.fail("there is nothing to repeat")
        char = self.take()
        by_line = self.oniguruma or "m" in self.flags
        match char:
            case "(":
                return self.group()
            case "[":
                chars, negated = self.brackets()
                expands = self.oniguruma and "i" in self.flags and not negated
                return with_expansions(chars) if expands else chars
            case ".":
                return EVERYTHING if ("m" if self.oniguruma else "s") in self.flags else ~NEWLINE
            case "^" if by_line:
                after_newline = Look(NEWLINE, behind=True)
                if self.oniguruma:  # no line starts at the end of the text
                    return Choice([TEXT_START, Concat([after_newline, Look(EVERYTHING)])])
                return Choice([TEXT_START, after_newline])
            case "^":
                return TEXT_START
            case "$":
                return Look(~NEWLINE, negative=True) if by_line else TEXT_END
            case "\\":
                return self.anchor_or_reference() or self.escape(in_brackets=False)
        return char

    def anchor_or_reference(self) -> Node | None:
        if self.skip("A"):
            return TEXT_START
        if self.skip("z"):
            return TEXT_END
        if self.skip("Z"):
            return Look(Concat([Repeat(NEWLINE, 0, 1 if self.oniguruma else None), TEXT_END]))
        if self.sees("b{", "B{", "<", ">") and not self.oniguruma:
            self.fail(r"\<, \> and \b{...} are not supported")
        if self.sees("b", "B"):
            inside = self.take() == "B"
            word = self.named_set(r"\w", negated=False)
            after_word = Concat([Look(word, behind=True), Look(word, not inside)])
            return Choice([after_word, Concat([Look(word, True, True), Look(word, inside)])])
        if self.oniguruma and self.sees("N", "O"):
            return ~NEWLINE if self.take() == "N" else EVERYTHING
        if self.skip("R"):
            carriage_return = Concat([CharSet([13, 14]), Atomic(Repeat(NEWLINE, 0, 1))])
            return Choice([carriage_return, CharSet.of(map(ord, "\n\v\f\x85\u2028\u2029"))])
        if self.skip("k<"):
            return self.backreference(self.group_names.get(self.take_until(">"), 0))
        if self.sees(*DIGITS[1:]):
            return self.backreference(int(self.take_while(DIGITS)))
        return None

    def backreference(self, number: int) -> Node:
        if number not in self.closed_groups:
            self.fail("a backreference must name an earlier group, outside any lookbehind")
        if "i" in self.flags:
            self.fail("a backreference that ignores case is not supported")
        return Backreference(number)

    def group(self) -> Node:
        """Read what follows an opening parenthesis."""
        if not self.skip("?"):
            return self.capture()
        for opener, (negative, behind) in LOOKS.items():
            if self.skip(opener):
                return Look(self.lookbehind() if behind else self.group_body(), negative, behind)
        if self.skip(">"):
            return Atomic(self.group_body())
        if self.skip("<") or (not self.oniguruma and self.skip("P<")):
            name = self.take_until(">")
            if not name.isidentifier() or name in self.group_names:
                self.fail(f"the group name {name!r} is malformed or used twice")
            self.group_names[name] = self.group_count + 1
            return self.capture()
        letters = "imx" if self.oniguruma else "imsxU"
        added = self.take_while(letters)
        removed = self.take_while(letters) if self.skip("-") else ""
        flags = self.flags.union(added).difference(removed)
        if self.skip(":"):
            outer_flags, self.flags = self.flags, flags
            body = self.group_body()
            self.flags = outer_flags
            return body
        if not (added or removed) or not self.skip(")"):
            self.fail(f"the group or flag (?{added}{self.take()} is not supported")
        if self.oniguruma:  # a(?i)b|c is a(?i:b|c)
            outer_flags, self.flags = self.flags, flags
            body = self.choice()
            self.flags = outer_flags
            return body
        self.flags = flags  # in fancy-regex, they outlast every group but (?:...)
        return Concat([])

    def lookbehind(self) -> Node:
        if self.looks_behind:
            self.fail("a lookbehind inside another is not supported")
        self.looks_behind = True
        body = self.group_body()
        self.looks_behind = False
        # The references match forwards from some earlier place, and `regex` backwards.
        if any(isinstance(node, Atomic | Backreference) for node in walk(body)):
            self.fail(r"a lookbehind may hold no \R, backreference, or possessive or atomic part")
        self.closed_groups -= {node.number for node in walk(body) if isinstance(node, Capture)}
        return body

    def capture(self) -> Node:
        self.group_count += 1
        number = self.group_count
        body = self.group_body()
        self.closed_groups.add(number)
        return Capture(body, number)

    def group_body(self) -> Node:
        body = self.choice()
        if not self.skip(")"):
            self.fail("a ) is missing")
        return body

"""Reads the parts of a pattern that stand for one character: escapes and bracketed classes."""

from typing import NoReturn

from ctok.patterns.cases import with_all_cases
from ctok.spec.part import Regex
from ctok.unicode.sets import CODE_LIMIT, CharSet, named, union

MAX_DEPTH = 50
CONTROLS = {"a": "\a", "e": "\x1b", "f": "\f", "n": "\n", "r": "\r", "t": "\t", "v": "\v"}
DIGITS = "0123456789"
HEX_DIGITS = DIGITS + "abcdefABCDEF"


class ClassReader:
    def __init__(self, regex: Regex) -> None:
        self.text = regex.pattern
        self.dialect = regex.dialect
        self.oniguruma = regex.dialect == "tokenizers"
        self.position = 0
        self.depth = 0
        self.flags: frozenset[str] = frozenset()

    def fail(self, problem: str) -> NoReturn:
        raise ValueError(f"{problem} (at character {self.position})")

    def sees(self, *options: str) -> bool:
        return self.text.startswith(options, self.position)

    def skip(self, option: str) -> bool:
        if found := self.text.startswith(option, self.position):
            self.position += len(option)
        return found

    def take(self) -> str:
        if self.position == len(self.text):
            self.fail("it ends too early")
        self.position += 1
        return self.text[self.position - 1]

    def take_while(self, allowed: str, limit: int = 12) -> str:
        ahead = self.text[self.position : self.position + limit]
        size = len(ahead) - len(ahead.lstrip(allowed))
        self.position += size
        return ahead[:size]

    def take_until(self, closer: str) -> str:
        start, end = self.position, self.text.find(closer, self.position)
        if end < 0:
            self.fail(f"{closer} is missing")
        self.position = end + len(closer)
        return self.text[start:end]

    def descend(self) -> None:
        self.depth += 1
        if self.depth > MAX_DEPTH:
            self.fail(f"it nests more than {MAX_DEPTH} deep")

    def named_set(self, spelling: str, negated: bool) -> CharSet:
        chars = named(f"{self.dialect}:{spelling}")
        if chars is None:
            self.fail(f"the class {spelling!r} is not supported")
        if "i" in self.flags and not self.oniguruma and spelling.startswith((r"\p", "[:")):
            chars = with_all_cases(chars)
        return ~chars if negated else chars

    def escape(self, in_brackets: bool) -> str | CharSet:
        """Read what follows a backslash."""
        letter = self.take()
        if letter in "dswDSW":
            spelling = "\\" + letter.lower()
            return self.named_set(f"[{spelling}]" if in_brackets else spelling, letter.isupper())
        if letter in "hH":
            chars = CharSet.of(map(ord, HEX_DIGITS))
            return ~chars if letter == "H" else chars
        if letter in "pP":
            return self.unicode_property(negated=letter == "P")
        if letter in "xu" or (letter == "U" and not self.oniguruma):
            return self.hexadecimal(letter)
        if letter == "0" and self.oniguruma:
            return chr(int("0" + self.take_while("01234567", 2), 8))
        if letter == "b":  # outside brackets, it is an anchor and never gets here
            return "\b"
        if letter.isascii() and letter.isalnum() and letter not in CONTROLS:
            self.fail(rf"the escape \{letter} is not supported")
        return CONTROLS.get(letter, letter)

    def hexadecimal(self, letter: str) -> str:
        if (letter == "x" or not self.oniguruma) and self.skip("{"):
            digits = self.take_while(HEX_DIGITS, 8)
            complete = bool(digits) and self.skip("}")
        else:
            size = {"x": 2, "u": 4, "U": 8}[letter]
            digits = self.take_while(HEX_DIGITS, size)
            complete = len(digits) == size
            if complete and self.oniguruma and letter == "x" and int(digits, 16) > 0x7F:
                self.fail(rf"the raw byte \x{digits} is not supported; write \x{{{digits}}}")
        if not complete or int(digits, 16) >= CODE_LIMIT:
            self.fail(rf"\{letter} is not followed by a code point")
        return chr(int(digits, 16))

    def unicode_property(self, negated: bool) -> CharSet:
        if self.skip("{"):
            negated ^= self.oniguruma and self.skip("^")
            name = self.take_until("}")
        elif self.oniguruma:
            self.fail(r"\p without braces is not supported")
        else:
            name = self.take()
        name = name.lower().replace(" ", "").replace("_", "").replace("-", "")
        kind, _, value = name.partition("=")
        if not self.oniguruma and kind in ("gc", "generalcategory", "sc", "script") and value:
            name = value
        return self.named_set(rf"\p{{{name}}}", negated)

    def brackets(self, outermost: bool = True) -> tuple[CharSet, bool]:
        """Read what follows `[`. Return the members, and whether the class was negated."""
        self.descend()
        negated = self.skip("^")
        folds = "i" in self.flags
        chars = self.members(folds and not self.oniguruma, first=True)
        while not self.skip("]"):
            operator = self.take() + self.take()
            other = self.members(folds and not self.oniguruma)
            if operator == "&&":
                chars &= other
            else:
                chars = chars & ~other if operator == "--" else (chars | other) & ~(chars & other)
        if folds and self.oniguruma and outermost:
            chars = with_all_cases(chars)
        self.depth -= 1
        return ~chars if negated else chars, negated

    def members(self, folds: bool, first: bool = False) -> CharSet:
        """Read up to the closing bracket or an operator."""
        ends = ("]", "&&") if self.oniguruma else ("]", "&&", "--", "~~")
        singles: list[int] = []
        sets: list[CharSet] = []
        if first and not self.oniguruma and self.sees("-", "]"):
            singles += map(ord, self.take_while("-", len(self.text)) or self.take())
        elif self.sees(*ends) and not (first and self.sees("]")):
            self.fail("an operator in brackets lacks one side")
        while not (singles or sets) or not self.sees(*ends):
            low = self.member()
            if self.sees("-") and not self.sees(*ends, "-]", "-&&"):
                self.take()
                high = self.member()
                if isinstance(low, CharSet) or isinstance(high, CharSet) or high < low:
                    self.fail("a range must go from one character up to another")
                sets.append(CharSet([ord(low), ord(high) + 1]))
            elif isinstance(low, str):
                singles.append(ord(low))
            else:
                sets.append(low)
        chars = union([CharSet.of(singles), *sets] if singles else sets)
        return with_all_cases(chars) if folds else chars

    def member(self) -> str | CharSet:
        if self.skip("[:"):
            negated = self.skip("^")
            return self.named_set(f"[:{self.take_until(':]')}:]", negated)
        if self.sees(r"[\:") and not self.oniguruma:  # it drops the backslash, and reads a name
            self.fail(r"[\: inside brackets is ambiguous; write [\x3a for a colon")
        if self.skip("["):
            return self.brackets(outermost=False)[0]
        char = self.take()
        return self.escape(in_brackets=True) if char == "\\" else char

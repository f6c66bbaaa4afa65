"""What the parts of a tokenizer have in common."""

from typing import Literal, TypeVar, get_args

import msgspec

MOST_PARTS = 256
LONGEST_INSERTION = 256  # in bytes


class Part(msgspec.Struct, frozen=True, tag=True):
    """An immutable description. Class and field names are those of tokenizer.json."""

    def __post_init__(self) -> None:
        for name in self.__struct_fields__:
            if isinstance(value := getattr(self, name), list):
                msgspec.structs.force_setattr(self, name, tuple(value))
            elif name == "prepend_scheme":
                check_choice(name, value, PrependScheme)
            elif name == "pattern" and not isinstance(value, str | Regex):
                raise TypeError(f"pattern must be a str or a ctok.Regex, not {value!r:.60}")


class Chained(Part, frozen=True):
    """What the Sequence of each stage is: its one field lists parts that run in order."""


_Stage = TypeVar("_Stage", bound=Part)


def parts_of(stage: _Stage | None) -> list[_Stage]:
    """Return the parts of a stage in order, with every Sequence opened."""
    if isinstance(stage, Chained):
        (parts,) = msgspec.structs.astuple(stage)
        return [inner for part in parts for inner in parts_of(part)]
    return [] if stage is None else [stage]


def check_choice(name: str, value: object, choices: object) -> None:
    """Refuse a value that the Literal `choices` does not list."""
    if value not in get_args(choices):
        listed = ", ".join(map(repr, get_args(choices)))
        raise ValueError(f"{name} must be one of {listed}, not {value!r:.60}")


def check_size(part: Part | None, stage: str) -> None:
    """Refuse a stage of too many parts, however they nest, before any of them is compiled."""
    parts = [part] if isinstance(part, Part) else []
    for outer in parts:
        for value in msgspec.structs.astuple(outer):
            if isinstance(value, tuple):
                parts += (inner for inner in value if isinstance(inner, Part))
        if len(parts) > MOST_PARTS:
            raise ValueError(f"the {stage} is over the limit of {MOST_PARTS} parts")


def check_insertion(text: str, field: str) -> None:
    """Refuse a long text that could be inserted once for every character."""
    if len(text.encode()) > LONGEST_INSERTION:
        raise ValueError(f"{field} is over the limit of {LONGEST_INSERTION} bytes")


Dialect = Literal["tokenizers", "tiktoken"]


class Regex(msgspec.Struct, frozen=True):
    """A regular expression, where a plain `str` would be literal text.

    The dialects differ in `$`, `{1,3}+` and case folding.
    """

    pattern: str
    dialect: Dialect = "tokenizers"

    def __post_init__(self) -> None:
        check_choice("dialect", self.dialect, Dialect)


Pattern = str | Regex
PrependScheme = Literal["always", "first", "never"]
SPACE_MARK = "▁"


def _byte_alphabet() -> str:
    visible = {*range(0x21, 0x7F), *range(0xA1, 0xAD), *range(0xAE, 0x100)}
    stand_ins = iter(range(0x100, 0x200))
    return "".join(chr(byte if byte in visible else next(stand_ins)) for byte in range(256))


# Byte-level vocabularies spell the byte b as BYTE_ALPHABET[b].
BYTE_ALPHABET = _byte_alphabet()
# Byte fallback spells it as BYTE_PIECES[b].
BYTE_PIECES = tuple(f"<0x{byte:02X}>" for byte in range(256))

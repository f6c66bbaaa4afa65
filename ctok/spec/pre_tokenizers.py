"""Pre-tokenizers split normalized text into the words that the model sees."""

from typing import Literal

from ctok.spec.part import SPACE_MARK, Chained, Part, Pattern, PrependScheme

Behavior = Literal["Removed", "Isolated", "MergedWithPrevious", "MergedWithNext", "Contiguous"]


class PreTokenizer(Part, frozen=True):
    pass


class ByteLevel(PreTokenizer, frozen=True):
    """Splits by GPT-2's pattern, and spells every byte as a character of the byte alphabet."""

    add_prefix_space: bool = False
    trim_offsets: bool = True  # kept for saving; only the post-processor trims
    use_regex: bool = True


class Metaspace(PreTokenizer, frozen=True):
    """Turns spaces into a visible mark, and splits before each."""

    replacement: str = SPACE_MARK
    prepend_scheme: PrependScheme = "always"
    split: bool = True


class Split(PreTokenizer, frozen=True):
    pattern: Pattern
    behavior: Behavior = "Isolated"
    invert: bool = False


class Whitespace(PreTokenizer, frozen=True):
    """Keeps runs of word characters, and runs of other visible ones."""


class WhitespaceSplit(PreTokenizer, frozen=True):
    pass


class CharDelimiterSplit(PreTokenizer, frozen=True):
    delimiter: str


class Punctuation(PreTokenizer, frozen=True):
    behavior: Behavior = "Isolated"


class BertPreTokenizer(PreTokenizer, frozen=True):
    pass


class Digits(PreTokenizer, frozen=True):
    individual_digits: bool = False


class UnicodeScripts(PreTokenizer, frozen=True):
    pass


class FixedLength(PreTokenizer, frozen=True):
    length: int = 5


class Sequence(PreTokenizer, Chained, frozen=True):
    pretokenizers: tuple[PreTokenizer, ...]

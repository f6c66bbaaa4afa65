"""Normalizers rewrite the text before it is split."""

from ctok.spec.part import Chained, Part, Pattern, check_insertion


class Normalizer(Part, frozen=True):
    pass


class NFC(Normalizer, frozen=True):
    pass


class NFD(Normalizer, frozen=True):
    pass


class NFKC(Normalizer, frozen=True):
    pass


class NFKD(Normalizer, frozen=True):
    pass


class Lowercase(Normalizer, frozen=True):
    pass


class Strip(Normalizer, frozen=True):
    strip_left: bool = True
    strip_right: bool = True


class StripAccents(Normalizer, frozen=True):
    """Drops combining marks. Put NFD first to reach the accents of composed letters."""


class Replace(Normalizer, frozen=True):
    pattern: Pattern
    content: str

    def __post_init__(self) -> None:
        check_insertion(self.content, "Replace's content")


class Prepend(Normalizer, frozen=True):
    prepend: str


class ByteLevel(Normalizer, frozen=True):
    """Spells every byte as a character of the byte alphabet."""


class Nmt(Normalizer, frozen=True):
    """Drops control characters and turns other invisible ones into spaces."""


class BertNormalizer(Normalizer, frozen=True):
    clean_text: bool = True
    handle_chinese_chars: bool = True
    strip_accents: bool | None = None  # None follows `lowercase`
    lowercase: bool = True


class Precompiled(Normalizer, frozen=True):
    """SentencePiece's replacement table, applied by grapheme cluster as tokenizers does."""

    precompiled_charsmap: bytes


class SentencePiece(Normalizer, frozen=True):
    """The whole normalizer of a SentencePiece model."""

    precompiled_charsmap: bytes = b""
    add_dummy_prefix: bool = True
    remove_extra_whitespaces: bool = True
    escape_whitespaces: bool = True
    treat_whitespace_as_suffix: bool = False
    user_defined_symbols: tuple[str, ...] = ()  # these bypass the table
    name: str = ""  # of the rule that the table was compiled from


class Sequence(Normalizer, Chained, frozen=True):
    normalizers: tuple[Normalizer, ...]

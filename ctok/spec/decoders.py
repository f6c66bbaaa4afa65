"""Decoders turn tokens back into text."""

from ctok.spec import normalizers
from ctok.spec.part import SPACE_MARK, Chained, Part, Pattern, PrependScheme


class Decoder(Part, frozen=True):
    pass


class ByteLevel(Decoder, frozen=True):
    pass


class ByteFallback(Decoder, frozen=True):
    pass


class Metaspace(Decoder, frozen=True):
    replacement: str = SPACE_MARK
    prepend_scheme: PrependScheme = "always"
    split: bool = True  # kept for saving


class WordPiece(Decoder, frozen=True):
    prefix: str = "##"
    cleanup: bool = True


class BPEDecoder(Decoder, frozen=True):
    suffix: str = "</w>"


class CTC(Decoder, frozen=True):
    pad_token: str = "<pad>"
    word_delimiter_token: str = "|"
    cleanup: bool = True


class Strip(Decoder, frozen=True):
    content: str = " "
    start: int = 0
    stop: int = 0


class Replace(Decoder, frozen=True):
    pattern: Pattern
    content: str


class Fuse(Decoder, frozen=True):
    pass


class SentencePiece(Decoder, frozen=True):
    """The whole decoder of a SentencePiece model, whose piece kinds it reads."""

    add_dummy_prefix: bool = True
    remove_extra_whitespaces: bool = True
    unk_surface: str = " ⁇ "
    denormalizer: normalizers.SentencePiece | None = None


class Sequence(Decoder, Chained, frozen=True):
    decoders: tuple[Decoder, ...]

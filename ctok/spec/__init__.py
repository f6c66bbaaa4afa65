"""The typed, immutable description of a tokenizer. Every format and trainer yields a Spec."""

from typing import Literal

import msgspec

from ctok.spec.decoders import Decoder
from ctok.spec.models import Model
from ctok.spec.normalizers import Normalizer
from ctok.spec.part import check_choice, check_size
from ctok.spec.post_processors import PostProcessor
from ctok.spec.pre_tokenizers import PreTokenizer
from ctok_core.vocabulary import ID_LIMIT

Special = Literal["match", "text", "error"]
Side = Literal["left", "right"]
LARGEST_MULTIPLE = 1 << 16  # else a file could make every padded call take gigabytes
Strategy = Literal["longest_first", "only_first", "only_second"]


class AddedToken(msgspec.Struct, frozen=True):
    """Text that becomes one token wherever it stands, before the model sees it."""

    content: str
    id: int | None = None  # None takes the vocabulary's id, or else the next free one
    special: bool = False
    normalized: bool = False  # match after normalization
    single_word: bool = False  # match only between non-word characters
    lstrip: bool = False  # take in the whitespace before it
    rstrip: bool = False


class Truncation(msgspec.Struct, frozen=True):
    """Defaults for a call that asks for truncation."""

    max_length: int
    stride: int = 0
    strategy: Strategy = "longest_first"
    side: Side = "right"
    always: bool = False  # kept for saving: tokenizers applies it to every call

    def __post_init__(self) -> None:
        check_choice("strategy", self.strategy, Strategy)
        check_choice("side", self.side, Side)


class Padding(msgspec.Struct, frozen=True):
    """Defaults for a call that asks for padding."""

    pad_id: int = 0
    pad_token: str = "[PAD]"
    pad_type_id: int = 0
    length: int | None = None  # None pads to the longest row
    pad_to_multiple_of: int | None = None
    side: Side = "right"
    always: bool = False  # as in Truncation

    def __post_init__(self) -> None:
        if (self.pad_to_multiple_of or 0) > LARGEST_MULTIPLE:
            raise ValueError(f"pad_to_multiple_of is over the limit of {LARGEST_MULTIPLE:,}")
        check_choice("side", self.side, Side)


class Spec(msgspec.Struct, frozen=True):
    model: Model
    normalizer: Normalizer | None = None
    pre_tokenizer: PreTokenizer | None = None
    post_processor: PostProcessor | None = None
    decoder: Decoder | None = None
    added_tokens: tuple[AddedToken, ...] = ()
    truncation: Truncation | None = None
    padding: Padding | None = None
    special: Special = "match"  # the default of the calls' `special=`

    def __post_init__(self) -> None:
        for stage in ("normalizer", "pre_tokenizer", "post_processor", "decoder"):
            check_size(getattr(self, stage), stage)
        msgspec.structs.force_setattr(self, "added_tokens", self._numbered_tokens())

    def _numbered_tokens(self) -> tuple[AddedToken, ...]:
        """Give every added token an id. A repeated one keeps its first id and its last flags."""
        vocabulary = self.model.vocabulary
        for token in self.added_tokens:
            if not isinstance(token, AddedToken):
                raise TypeError(f"an added token must be a str or an AddedToken, not {token!r:.60}")
        given = (token.id for token in self.added_tokens if token.id is not None)
        next_id = max(vocabulary.size, max(given, default=-1) + 1)
        numbered: dict[str, AddedToken] = {}
        for token in self.added_tokens:
            if not token.content:
                raise ValueError("an added token is empty; give it some text or leave it out")
            if token.id is None:
                earlier = numbered.get(token.content)
                known = earlier.id if earlier else vocabulary.get(token.content)
                token = msgspec.structs.replace(token, id=next_id if known is None else known)
                next_id += known is None
            elif not 0 <= token.id < ID_LIMIT:
                raise ValueError(
                    f"the added token {token.content!r} has the id {token.id};"
                    f" ids go from 0 to {ID_LIMIT - 1:,}"
                )
            numbered[token.content] = token
        return tuple(numbered.values())

"""Models turn each word into tokens.

They take plain dicts and lists, and keep compact immutable copies.
"""

import enum
from array import array
from collections.abc import Mapping, Sequence
from typing import Literal, cast

import numpy as np
from msgspec.structs import force_setattr

from ctok.spec.part import Part, check_insertion
from ctok_core.models.merges import Merges, merges_of
from ctok_core.vocabulary import Vocabulary

SCORE_LIMIT = 1e30
UNKNOWN_PENALTY = 10  # an unknown character scores this much below the worst piece


def _check_ordered(vocab: object) -> None:
    if isinstance(vocab, set | frozenset):
        raise TypeError("vocab is a set, which would give other ids on each run; pass a list")


class Model(Part, frozen=True):
    vocab: Mapping[str, int] | Sequence[str | None]  # or the tokens in id order

    def __post_init__(self) -> None:
        if not isinstance(self.vocab, Vocabulary):
            _check_ordered(self.vocab)
            if isinstance(self.vocab, str):
                raise TypeError("vocab is one str; pass a list of tokens, or ctok.load a file")
            force_setattr(self, "vocab", Vocabulary(self.vocab))

    @property
    def vocabulary(self) -> Vocabulary:
        """`vocab`, with the type that it has once the model is built."""
        return cast(Vocabulary, self.vocab)


class BPE(Model, frozen=True):
    """Replays merges, best first. A merge is a pair of tokens, or both with a space between."""

    merges: Sequence[tuple[str, str] | str] = ()
    unk_token: str | None = None
    continuing_subword_prefix: str | None = None
    end_of_word_suffix: str | None = None
    fuse_unk: bool = False
    byte_fallback: bool = False
    ignore_merges: bool = False  # a word that is a token stays whole
    dropout: float | None = None  # kept for saving; sampling belongs to the call

    def __post_init__(self) -> None:
        super().__post_init__()
        check_insertion(self.continuing_subword_prefix or "", "BPE's continuing_subword_prefix")
        check_insertion(self.end_of_word_suffix or "", "BPE's end_of_word_suffix")
        if not (isinstance(self.merges, Merges) and self.merges.vocabulary is self.vocab):
            prefix = self.continuing_subword_prefix or ""
            force_setattr(self, "merges", merges_of(self.vocabulary, self.merges, prefix))

    @property
    def pairs(self) -> Merges:
        """`merges`, with the type that it has once the model is built."""
        return cast(Merges, self.merges)


class RankedBPE(Model, frozen=True):
    """tiktoken's BPE: any two neighbours merge if together they are a token, lowest id first.

    Tokens are spelled in the byte alphabet, so the last pre-tokenizer is ByteLevel.
    """


class WordPiece(Model, frozen=True):
    unk_token: str = "[UNK]"
    continuing_subword_prefix: str = "##"
    max_input_chars_per_word: int = 100


class WordLevel(Model, frozen=True):
    unk_token: str = "<unk>"


class Characters(Model, frozen=True):
    """One id for each character. Given a list, its first character is 1, and 0 is unknown."""

    unk_token: str = "<unk>"
    strict: bool = False  # refuse unknown characters

    def __post_init__(self) -> None:
        if not isinstance(self.vocab, Mapping):
            _check_ordered(self.vocab)
            force_setattr(self, "vocab", [self.unk_token, *self.vocab])
        super().__post_init__()


class ScoredModel(Model, frozen=True):
    scores: Sequence[float]  # one for each id

    def __post_init__(self) -> None:
        super().__post_init__()
        scores = array("d", self.scores)
        if len(scores) != self.vocabulary.size:
            raise ValueError(f"{len(scores)} scores do not match {self.vocabulary.size} tokens")
        for token in np.flatnonzero(~(np.abs(scores) <= SCORE_LIMIT))[:1]:
            raise ValueError(
                f"token {token} has the score {scores[token]}; scores are within ±{SCORE_LIMIT:g}"
            )
        force_setattr(self, "scores", scores)


class Unigram(ScoredModel, frozen=True):
    """Picks the segmentation whose log-probabilities have the highest sum."""

    unk_id: int | None = None
    byte_fallback: bool = False


class PieceKind(enum.IntEnum):
    NORMAL = 1
    UNKNOWN = 2
    CONTROL = 3
    USER_DEFINED = 4
    UNUSED = 5
    BYTE = 6


class SentencePiece(ScoredModel, frozen=True):
    """One of sentencepiece's four models, with that library's own rules and arithmetic."""

    kinds: bytes  # a PieceKind for each id
    algorithm: Literal["unigram", "bpe", "char", "word"] = "unigram"
    byte_fallback: bool = False
    # The pieces that sentencepiece's bos_id(), eos_id() and pad_id() look for.
    bos_piece: str = "<s>"
    eos_piece: str = "</s>"
    pad_piece: str = "<pad>"
    other_fields: bytes = b""  # kept for saving: the rest of the file, such as training options

    def pieces_of_kind(self, *kinds: PieceKind) -> dict[str, int]:
        wanted = self.kinds.translate(bytes(kind in kinds for kind in range(256)))
        ids = np.flatnonzero(np.frombuffer(wanted, np.bool_)).tolist()
        return {self.vocabulary.token(token_id) or "": token_id for token_id in ids}

"""Compiles each kind of model for the core."""

from collections.abc import Collection, Iterable
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ctok.compile.steps import Flags, Separates
from ctok.spec import models as spec
from ctok.spec.models import UNKNOWN_PENALTY, PieceKind
from ctok.spec.part import BYTE_ALPHABET, BYTE_PIECES, SPACE_MARK
from ctok_core.models.bpe import BPE
from ctok_core.models.head_start import HeadStart
from ctok_core.models.junctions import Junctions
from ctok_core.models.lookup import Lookup
from ctok_core.models.merges import Merges
from ctok_core.models.model import Model
from ctok_core.models.pairs import PairRanks, implied_merges
from ctok_core.models.unigram import Unigram
from ctok_core.models.wordpiece import WordPiece
from ctok_core.survey import characters_without_token
from ctok_core.trie import Trie
from ctok_core.vocabulary import Vocabulary

if TYPE_CHECKING:
    from ctok_core.models.model import ModelOptions


class Setting(NamedTuple):
    """What a model needs to know of the pipeline around it."""

    special_ids: Collection[int]
    has_words: bool  # some stage splits the text
    spells_bytes: bool  # the last stage spells bytes in the byte alphabet


class CompiledModel(NamedTuple):
    core: Model
    separates: Separates | None = None
    reads_bytes: bool = False  # it takes over from the stage that spells bytes


def compile_model(model: spec.Model, setting: Setting) -> CompiledModel:
    vocabulary = model.vocabulary
    special_ids = [i for i in setting.special_ids if vocabulary.token_bytes(i) is not None]
    setting = setting._replace(special_ids=special_ids)
    match model:
        case spec.BPE():
            return _bpe(model, setting)
        case spec.RankedBPE():
            return _bpe(spec.BPE(vocabulary, ignore_merges=True), setting, ranked=True)
        case spec.Unigram():
            return _unigram(model, setting)
        case spec.SentencePiece():
            return _sentencepiece(model, setting)
        case spec.WordPiece():
            return CompiledModel(
                WordPiece(
                    vocabulary,
                    prefix=model.continuing_subword_prefix,
                    max_chars=min(max(model.max_input_chars_per_word, 0), 1 << 31),
                    **_options(vocabulary, model.unk_token, special_ids),
                )
            )
        case spec.WordLevel():
            options = _options(vocabulary, model.unk_token, special_ids)
            return CompiledModel(Lookup(vocabulary, **options))
        case spec.Characters():
            options = _options(vocabulary, None if model.strict else model.unk_token, special_ids)
            core = Lookup(vocabulary, by_character=True, **options)
            return CompiledModel(core, Separates(Vocabulary(), b"", True, True))
    raise TypeError(f"{model!r} is not one of the models in ctok.models")


def _options(
    vocabulary: Vocabulary,
    unk_token: str | None,
    special_ids: Collection[int],
    byte_fallback: bool = False,
) -> "ModelOptions":
    return {
        "unk_token": unk_token,
        "unk_id": None if unk_token is None else vocabulary.get(unk_token),
        "byte_ids": [vocabulary.get(piece) for piece in BYTE_PIECES] if byte_fallback else [],
        "special_ids": special_ids,
    }


def _has_all_bytes(options: "ModelOptions") -> bool:
    return bool(options["byte_ids"]) and None not in options["byte_ids"]


def _flags(size: int, ids: NDArray[np.uint32]) -> Flags:
    flags = np.zeros(size, np.bool_)
    flags[ids] = True
    return flags


def _merge_ids(merges: Merges) -> NDArray[np.uint32]:
    """Return rows of left, right and result."""
    return np.frombuffer(merges.packed, np.uint32).reshape(-1, 3)


def _is_character(vocabulary: Vocabulary, token_id: int) -> bool:
    return len(vocabulary.token(token_id) or "") == 1


def _seams(merges: Merges, spellings: Vocabulary, whole_tokens: Iterable[str] = ()) -> Junctions:
    junctions = Junctions()
    junctions.add_merges(merges, spellings)
    junctions.add_tokens(Vocabulary(list(whole_tokens)))
    return junctions


def _bpe(model: spec.BPE, setting: Setting, ranked: bool = False) -> CompiledModel:
    tokens = model.vocabulary
    options = _options(tokens, model.unk_token, setting.special_ids, model.byte_fallback)
    prefix, suffix = model.continuing_subword_prefix or "", model.end_of_word_suffix or ""
    # Is each character's first symbol the same wherever it stands, and in every call?
    plain = not (prefix or suffix or any(_is_character(tokens, i) for i in setting.special_ids))
    has_alphabet = all(letter in tokens for letter in BYTE_ALPHABET)
    drops_unknown = model.unk_token is None and not model.byte_fallback
    reads_bytes = (
        plain and setting.spells_bytes and setting.has_words and (drops_unknown or has_alphabet)
    )
    spellings = tokens.unspelled(BYTE_ALPHABET) if reads_bytes else tokens
    merges = implied_merges(spellings) if ranked else model.pairs
    ranks = PairRanks(merges, np.arange(tokens.size, dtype=np.uint32).tobytes() if ranked else None)
    merge_ids = _merge_ids(merges)
    results = _flags(tokens.size, merge_ids[:, 2])
    if plain and not model.ignore_merges:
        options["special_ids"] = [i for i in setting.special_ids if results[i]]

    junctions = separates = head_start = None
    stand_ins = [i for i in (options["unk_id"], *options["byte_ids"]) if i is not None]
    if reads_bytes:
        junctions = _seams(merges, spellings)
        head_start = HeadStart(spellings, merges, ranks, junctions)
    elif plain and not _flags(tokens.size, merge_ids[:, :2])[stand_ins].any():
        has_all_bytes = _has_all_bytes(options)
        if has_all_bytes:
            junctions = _seams(merges, spellings)
        if not model.ignore_merges:
            keeps_unknown = has_all_bytes or model.unk_token is not None
            separates = Separates(tokens, (~results).tobytes(), keeps_unknown, has_all_bytes)
    if junctions is not None and model.ignore_merges:
        junctions.add_tokens(spellings)
    core = BPE(
        spellings,
        ranks=ranks,
        junctions=junctions,
        head_start=head_start,
        reads_bytes=reads_bytes,
        prefix=prefix,
        suffix=suffix,
        keeps_whole_words=model.ignore_merges,
        fuse_unk=model.fuse_unk,
        **options,
    )
    return CompiledModel(core, separates, reads_bytes)


def _unigram(model: spec.Unigram, setting: Setting) -> CompiledModel:
    tokens, scores = model.vocabulary, np.asarray(model.scores)
    options = _options(tokens, None, setting.special_ids, model.byte_fallback)
    options["unk_id"] = model.unk_id
    # Is a character that is a token one in every call, and never fused with unknown ones?
    plain = not any(
        _is_character(tokens, i) for i in (*setting.special_ids, model.unk_id) if i is not None
    )
    # Text that spells the unknown token fuses with unknown text beside it.
    unknown = "" if model.unk_id is None else tokens.token(model.unk_id) or ""
    doubtful = unknown[:1] + unknown[-1:]
    skip = _flags(tokens.size, np.array([tokens[c] for c in doubtful if c in tokens], np.uint32))
    junctions = None
    if plain and setting.has_words:
        junctions = Junctions()
        junctions.add_tokens(tokens)
        junctions.require_known(tokens, doubtful)
    core = Unigram(
        tokens,
        scores=scores.tobytes(),
        unknown_score=scores.min(initial=np.inf) - UNKNOWN_PENALTY,
        carries_score=not setting.has_words,
        junctions=junctions,
        **options,
    )
    return CompiledModel(core, Separates(tokens, skip.tobytes(), True, False) if plain else None)


def _sentencepiece(model: spec.SentencePiece, setting: Setting) -> CompiledModel:
    tokens, kinds = model.vocabulary, np.frombuffer(model.kinds, np.uint8)
    unknown = model.pieces_of_kind(PieceKind.UNKNOWN)
    if len(kinds) != tokens.size or len(unknown) != 1:
        raise ValueError("a SentencePiece model needs a kind for each piece, and one UNKNOWN")
    options = _options(tokens, next(iter(unknown)), setting.special_ids, model.byte_fallback)
    user_defined = model.pieces_of_kind(PieceKind.USER_DEFINED)
    whole_symbols = Trie(tokens, skip=(kinds != PieceKind.USER_DEFINED).tobytes())
    unused = (kinds == PieceKind.UNUSED).tobytes()
    if model.algorithm == "word":
        return CompiledModel(Lookup(tokens, mark=SPACE_MARK, fuse=True, unused=unused, **options))

    matchable = (kinds == PieceKind.NORMAL) | (kinds == PieceKind.USER_DEFINED)
    matchable |= (kinds == PieceKind.UNUSED) & (model.algorithm == "bpe")
    special_ids = [i for i in setting.special_ids if matchable[i] or _is_character(tokens, i)]
    options["special_ids"] = special_ids
    # A piece of one character that comes out as unknown would fuse across a cut.
    hidden = (*special_ids, *model.pieces_of_kind(PieceKind.UNUSED).values())
    plain = not any(_is_character(tokens, i) for i in hidden)
    has_all_bytes = _has_all_bytes(options)
    core: Model
    if model.algorithm == "unigram":
        scores = np.asarray(model.scores).astype(np.float32)
        lowest = scores[kinds == PieceKind.NORMAL].min(initial=np.finfo(np.float32).max)
        scores[list(user_defined.values())] = [0.1 * (len(s.encode()) - 1) for s in user_defined]
        scores[list(unknown.values())] = unknown_score = lowest - np.float32(UNKNOWN_PENALTY)
        # Bytes never match, but an unknown character costs the same when it is spelled in them.
        for byte, byte_id in enumerate(options["byte_ids"]):
            if byte_id is not None and not matchable[byte_id]:
                scores[byte_id] = 0 if 0x80 <= byte < 0xC0 else unknown_score
        core = Unigram(
            tokens,
            scores=scores.astype(np.float64).tobytes(),
            unknown_score=float(unknown_score),
            skip=(~matchable).tobytes(),
            as_sentencepiece=True,
            carries_score=not setting.has_words,
            **options,
        )
    elif model.algorithm == "bpe":
        core = _sentencepiece_bpe(model, whole_symbols, plain and has_all_bytes, options)
    else:
        core = Lookup(
            tokens,
            by_character=True,
            whole_symbols=whole_symbols,
            fuse=True,
            unused=unused,
            **options,
        )
    separates = Separates(tokens, (~matchable).tobytes(), True, has_all_bytes)
    return CompiledModel(core, separates if plain else None)


def _sentencepiece_bpe(
    model: spec.SentencePiece, whole_symbols: Trie, separable: bool, options: "ModelOptions"
) -> BPE:
    tokens, kinds = model.vocabulary, np.frombuffer(model.kinds, np.uint8)
    # A character need not be a piece to merge into one, so those that are none get spare ids.
    spare = dict(enumerate(characters_without_token(tokens), tokens.size))
    symbols = tokens.extended(spare) if spare else tokens
    unused = kinds == PieceKind.UNUSED
    merges = implied_merges(symbols, (~unused & (kinds != PieceKind.NORMAL)).tobytes())
    ranks = np.zeros(symbols.size, np.uint32)
    ranks[: tokens.size] = np.unique(-np.asarray(model.scores), return_inverse=True)[1]
    user_defined = model.pieces_of_kind(PieceKind.USER_DEFINED)
    return BPE(
        symbols,
        ranks=PairRanks(merges, ranks.tobytes()),
        junctions=_seams(merges, symbols, user_defined) if separable else None,
        as_sentencepiece=True,
        whole_symbols=whole_symbols if user_defined else None,
        real_ids=tokens.size,
        unused=unused.tobytes() if unused.any() else None,
        **options,
    )

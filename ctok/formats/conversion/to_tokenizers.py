"""To a spec that has only the parts of the tokenizers library."""

import math
from collections import Counter

from msgspec.structs import replace

from ctok.formats.conversion import some
from ctok.formats.conversion.merges import merges_from_ranks
from ctok.spec import AddedToken, Spec, decoders, models, normalizers, pre_tokenizers
from ctok.spec.models import UNKNOWN_PENALTY, PieceKind
from ctok.spec.part import SPACE_MARK, Regex

# sentencepiece keeps its sums within about 100,000, and below 2**17 a float32 adds multiples of
# this step exactly.
EXACT_SCORE_STEP = 2.0**-7
_EXACT_SUM_ROOM = 2**17 - 100_000


def convert(spec: Spec) -> tuple[Spec, list[str]]:
    changes: list[str] = []
    if isinstance(spec.decoder, decoders.SentencePiece):
        spec = replace(spec, decoder=_decoder(spec.decoder, spec.model))
    if spec.normalizer:
        spec = replace(spec, normalizer=_normalizer(spec.normalizer, changes))
    match model := spec.model:
        case models.RankedBPE():
            ranks = dict(model.vocabulary.items())
            merges = merges_from_ranks(ranks)
            # tiktoken looks a whole word up first, which shows only if merging misses a token.
            misses = any(len(token) > 1 and token not in merges for token in ranks)
            bpe = models.BPE(model.vocab, list(merges.values()), ignore_merges=misses)
            spec = replace(spec, model=bpe)
        case models.Characters():
            # With no unknown token in its vocabulary, tokenizers too refuses an unknown character.
            missing = "<no unknown token>"
            unk_token = missing if model.strict else model.unk_token
            spec = replace(spec, model=models.BPE(model.vocab, unk_token=unk_token))
        case models.SentencePiece():
            spec = _from_sentencepiece(spec, model, changes)
    return spec, changes


def _normalizer(normalizer: normalizers.Normalizer, changes: list[str]) -> normalizers.Normalizer:
    if isinstance(normalizer, normalizers.Sequence):
        return normalizers.Sequence(tuple(_normalizer(n, changes) for n in normalizer.normalizers))
    if not isinstance(normalizer, normalizers.SentencePiece):
        return normalizer
    space = SPACE_MARK if normalizer.escape_whitespaces else " "
    parts: list[normalizers.Normalizer] = []
    if normalizer.precompiled_charsmap:
        parts.append(normalizers.Precompiled(normalizer.precompiled_charsmap))
        changes.append(
            "tokenizers applies the normalization table by grapheme cluster and sentencepiece by"
            " longest match, so combining marks and Hangul jamo can come out differently"
        )
    if normalizer.remove_extra_whitespaces:
        parts += normalizers.Replace(Regex(r"\A +"), ""), normalizers.Replace(Regex(" {2,}"), " ")
    if normalizer.add_dummy_prefix and not normalizer.treat_whitespace_as_suffix:
        parts.append(normalizers.Prepend(space))
    if normalizer.escape_whitespaces:
        parts.append(normalizers.Replace(" ", SPACE_MARK))
    if normalizer.remove_extra_whitespaces:
        parts.append(normalizers.Replace(Regex(rf"{space}+\z"), ""))
    if normalizer.add_dummy_prefix and normalizer.treat_whitespace_as_suffix:
        changes.append("tokenizers cannot add a space after the text, as this model does")
    return normalizers.Sequence(tuple(parts))


def _decoder(decoder: decoders.SentencePiece, model: models.Model) -> decoders.Decoder:
    parts: list[decoders.Decoder] = [decoders.Replace(SPACE_MARK, " ")]
    if getattr(model, "byte_fallback", False):
        parts.append(decoders.ByteFallback())
    parts.append(decoders.Fuse())
    if decoder.add_dummy_prefix:
        parts.append(decoders.Strip(" ", start=1))
    return decoders.Sequence(tuple(parts))


def _from_sentencepiece(spec: Spec, model: models.SentencePiece, changes: list[str]) -> Spec:
    symbols = model.pieces_of_kind(PieceKind.USER_DEFINED)
    unk_token, unk_id = next(iter(model.pieces_of_kind(PieceKind.UNKNOWN).items()), (None, None))
    if unused := list(model.pieces_of_kind(PieceKind.UNUSED)):
        changes.append(f"tokenizers has no unused pieces, such as {some(unused)}")

    if model.algorithm == "unigram":
        scores = list(model.scores)
        for symbol, token_id in symbols.items():
            scores[token_id] = 0.1 * (len(symbol.encode()) - 1)  # what sentencepiece uses
        changes += _unigram_differences(model, scores)
        unigram = models.Unigram(model.vocab, scores, unk_id, model.byte_fallback)
        return replace(spec, model=unigram)

    if symbols:
        changes.append(
            f"the user-defined pieces {some(list(symbols))} would become added tokens,"
            " after which tokenizers normalizes the text afresh"
        )
        added = (AddedToken(*symbol) for symbol in symbols.items())
        spec = replace(spec, added_tokens=(*added, *spec.added_tokens))
    if model.algorithm == "word":
        changes.append("tokenizers gives a run of unknown words an id each, and sentencepiece one")
        split = pre_tokenizers.Split(SPACE_MARK, "MergedWithNext")
        splits = (spec.pre_tokenizer, split) if spec.pre_tokenizer else (split,)
        return replace(
            spec,
            model=models.WordLevel(model.vocab, unk_token or ""),
            pre_tokenizer=pre_tokenizers.Sequence(splits),
        )
    merges = _merges_by_score(model, changes) if model.algorithm == "bpe" else []
    bpe = models.BPE(
        model.vocab, merges, unk_token, fuse_unk=True, byte_fallback=model.byte_fallback
    )
    return replace(spec, model=bpe)


def _unigram_differences(model: models.SentencePiece, scores: list[float]) -> list[str]:
    changes = []
    pieces = model.pieces_of_kind(PieceKind.NORMAL, PieceKind.USER_DEFINED)
    singles = {piece: scores[token_id] for piece, token_id in pieces.items() if len(piece) == 1}
    worst = max((abs(scores[token_id]) for token_id in pieces.values()), default=0)
    reach = (worst + UNKNOWN_PENALTY) * (max(map(len, pieces), default=0) + 1)
    if reach > _EXACT_SUM_ROOM or any(score % EXACT_SCORE_STEP for score in scores):
        changes.append(
            "tokenizers adds Unigram scores in 64 bits and sentencepiece in 32,"
            " so of two nearly equal splits the other can win"
        )
    # An unknown character competes only with longer pieces that hold it.
    normal = (scores[token_id] for token_id in model.pieces_of_kind(PieceKind.NORMAL).values())
    if min(normal, default=0) != min(scores) and not singles.keys() >= set("".join(pieces)):
        changes.append("the two libraries would give an unknown character different scores")
    if any(
        scores[token_id] >= sum(singles.get(letter, -math.inf) for letter in name)
        for name, token_id in model.pieces_of_kind(PieceKind.BYTE).items()
    ):
        changes.append("tokenizers matches the name of a byte piece, such as <0x41>, in text")
    return changes


def _merges_by_score(model: models.SentencePiece, changes: list[str]) -> list[tuple[str, str]]:
    pieces = model.pieces_of_kind(PieceKind.NORMAL)
    ranks = {piece: -model.scores[token_id] for piece, token_id in pieces.items()}
    merges = merges_from_ranks(ranks)
    sharing = Counter(ranks[piece] for piece in merges)
    if tied := [piece for piece in merges if sharing[ranks[piece]] > 1]:
        changes.append(
            f"{some(tied)} share a score, where sentencepiece merges the leftmost first;"
            " a list of merges has to put them in order"
        )
    whole = {piece: pair for piece, pair in merges.items() if pieces.keys() >= set(pair)}
    if lost := [piece for piece in merges if piece not in whole]:
        changes.append(f"tokenizers cannot merge to {some(lost)}, whose parts are not all pieces")
    return list(whole.values())

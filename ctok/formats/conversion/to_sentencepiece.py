"""To the spec of a SentencePiece model."""

from msgspec.structs import replace

from ctok.formats import sentencepiece_model
from ctok.formats.conversion import to_tokenizers
from ctok.formats.conversion.comparing import differences, falls_back_to_bytes, is_byte_level, steps
from ctok.formats.conversion.merges import effective_merges, merges_from_ranks, rank_differences
from ctok.spec import Spec, decoders, models, normalizers, pre_tokenizers
from ctok.spec.models import PieceKind
from ctok.spec.part import BYTE_PIECES, SPACE_MARK, Regex


def convert(spec: Spec) -> tuple[Spec, list[str]]:
    if isinstance(spec.model, models.SentencePiece):
        converted = _around(spec.model, spec)
        return converted, differences(spec, converted)
    if is_byte_level(spec):
        raise ValueError(
            "a SentencePiece model cannot hold a byte-level vocabulary;"
            " save a tokenizer.json, or a rank file with a name that ends in .tiktoken"
        )
    portable, changes = to_tokenizers.convert(spec)
    converted = _around(_model(portable, changes), spec)
    # The way back names what the two libraries do differently with the same parts.
    back, library_changes = to_tokenizers.convert(converted)
    changes += library_changes + differences(portable, back)
    return converted, list(dict.fromkeys(changes))


def _around(model: models.SentencePiece, spec: Spec) -> Spec:
    """Give the model the spec's added tokens, and the nearest to its normalizer and decoder."""
    new = sorted((t.id, t.content, t.special) for t in spec.added_tokens if t.id is not None)
    kinds, scores = bytearray(model.kinds), list(model.scores)
    for token_id, _, special in new:
        if token_id >= len(kinds):
            kinds += bytes([PieceKind.NORMAL]) * (token_id + 1 - len(kinds))
        if kinds[token_id] != PieceKind.UNKNOWN:
            kinds[token_id] = PieceKind.CONTROL if special else PieceKind.USER_DEFINED
    model = replace(
        model,
        vocab=model.vocabulary.extended({token_id: text for token_id, text, _ in new}),
        scores=scores + [0.0] * (len(kinds) - len(scores)),
        kinds=bytes(kinds),
    )
    decoder = spec.decoder
    if not isinstance(decoder, decoders.SentencePiece):
        decoder = decoders.SentencePiece()
    normalizer = _normalizer(spec)
    return sentencepiece_model.spec_of(model, normalizer, decoder.unk_surface, decoder.denormalizer)


def _normalizer(spec: Spec) -> normalizers.SentencePiece:
    found = normalizers.SentencePiece(b"", False, False, False)
    for step in steps(spec.normalizer) + steps(spec.pre_tokenizer):
        match step:
            case normalizers.SentencePiece():
                return step
            case normalizers.Precompiled(table):
                found = replace(found, precompiled_charsmap=table)
            case normalizers.Prepend():
                found = replace(found, add_dummy_prefix=True)
            case normalizers.Replace(Regex(" {2,}")) | pre_tokenizers.WhitespaceSplit():
                found = replace(found, remove_extra_whitespaces=True)
            case normalizers.Replace(" ", content) if content == SPACE_MARK:
                found = replace(found, escape_whitespaces=True)
            case pre_tokenizers.Metaspace(prepend_scheme=scheme):
                found = replace(found, escape_whitespaces=True, add_dummy_prefix=scheme != "never")
    return found


def _model(spec: Spec, changes: list[str]) -> models.SentencePiece:
    model, vocabulary = spec.model, spec.model.vocabulary
    if not isinstance(model, models.BPE | models.Unigram):
        raise ValueError(f"a SentencePiece model cannot hold {type(model).__name__}")
    if isinstance(model, models.Unigram):
        unk_id = model.unk_id
    else:
        unk_id = vocabulary.get(model.unk_token or "<unk>")
    if unk_id is None:
        raise ValueError("a SentencePiece model needs an unknown token, and this has none")
    kinds = bytearray([PieceKind.NORMAL]) * vocabulary.size
    kinds[unk_id] = PieceKind.UNKNOWN
    byte_fallback = falls_back_to_bytes(model)
    for piece in BYTE_PIECES * byte_fallback:
        kinds[vocabulary[piece]] = PieceKind.BYTE
    if isinstance(model, models.Unigram):
        return models.SentencePiece(
            vocabulary, model.scores, bytes(kinds), "unigram", byte_fallback
        )

    listed = effective_merges(model)
    made = dict.fromkeys(left + right for left, right in listed)
    added = {token.content for token in spec.added_tokens}
    normal = [t for t, i in vocabulary.items() if kinds[i] == PieceKind.NORMAL and t not in added]
    ranks = {token: rank for rank, token in enumerate(made | dict.fromkeys(normal))}
    changes += rank_differences(listed, ranks, merges_from_ranks(ranks))
    scores = [-ranks.get(token or "", 0) for token in vocabulary.tokens()]
    return models.SentencePiece(vocabulary, scores, bytes(kinds), "bpe", byte_fallback)

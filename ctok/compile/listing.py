"""Decides which tokens are listed as the text that they cover, as the references list them."""

from ctok.spec import Spec, models
from ctok_core.alternatives.listing import Lister
from ctok_core.vocabulary import Vocabulary


def unknown_id(model: models.Model) -> int | None:
    match model:
        case models.Unigram():
            return model.unk_id
        case models.SentencePiece():
            return model.kinds.index(models.PieceKind.UNKNOWN)
    token = getattr(model, "unk_token", None)
    return None if token is None else model.vocabulary.get(token)


def compile_lister(spec: Spec, tokens: Vocabulary) -> Lister:
    stripping = [token.id or 0 for token in spec.added_tokens if token.lstrip or token.rstrip]
    shows_unknown_text = isinstance(spec.model, models.Unigram | models.SentencePiece)
    return Lister(tokens, stripping, unknown_id(spec.model) if shows_unknown_text else None)

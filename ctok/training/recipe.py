"""Everything about the tokenizer to be trained except its vocabulary."""

from collections.abc import Iterable
from typing import NamedTuple, TypeVar

from msgspec.structs import replace

from ctok.formats.conversion import to_tokenizers
from ctok.spec import AddedToken, Spec, decoders, models, normalizers, pre_tokenizers
from ctok.spec.part import BYTE_PIECES, SPACE_MARK, check_choice, parts_of
from ctok.training.defaults import Algorithm, Style, choose_style, default_spec
from ctok.training.templates import named_tokens

T = TypeVar("T", str, bool)


class Recipe(NamedTuple):
    algorithm: Algorithm
    pipeline: Spec  # its model lends its settings, and its ids mean nothing
    reserved: tuple[str, ...]  # the first tokens of the vocabulary
    unk_token: str | None
    byte_fallback: bool
    byte_level: bool
    prefix: str  # of the tokens that continue a word
    suffix: str  # of the tokens that end one
    end_symbol: str  # follows each word; the pipeline does not add it yet
    span_spaces: bool

    @property
    def is_sentencepiece(self) -> bool:
        return isinstance(self.pipeline.model, models.SentencePiece)

    @property
    def marks_spaces(self) -> bool:
        parts = [*parts_of(self.pipeline.normalizer), *parts_of(self.pipeline.pre_tokenizer)]
        return any(
            (isinstance(part, normalizers.SentencePiece) and part.escape_whitespaces)
            or part in (normalizers.Replace(" ", SPACE_MARK), normalizers.Prepend(SPACE_MARK))
            or (isinstance(part, pre_tokenizers.Metaspace) and part.replacement == SPACE_MARK)
            for part in parts
        )


def make_recipe(
    algorithm: Algorithm,
    *,
    like: Spec | None = None,
    style: Style | None = None,
    normalizer: normalizers.Normalizer | None = None,
    special_tokens: Iterable[str | AddedToken] | None = None,
    unk_token: str | None = None,
    byte_fallback: bool | None = None,
    span_spaces: bool = False,
    end_of_word_suffix: str | None = None,
    end_of_word_symbol: str | None = None,
) -> Recipe:
    check_choice("algorithm", algorithm, Algorithm)
    given = _special_tokens(special_tokens)
    ends = end_of_word_suffix, end_of_word_symbol
    if like is None:
        style = choose_style(algorithm, style, ends)
        spec = default_spec(algorithm, style, *ends)
    elif style or ends != (None, None):
        raise ValueError("like= brings its own pipeline; leave out style and the end-of-word mark")
    else:
        spec = _adapted(like, algorithm)

    usual_unk = _unk_token_of(spec.model)
    if unk_token is None:
        unk_token = usual_unk or (None if algorithm == "bpe" else "<unk>")
    elif not unk_token:
        raise ValueError("unk_token is empty; give it some text or leave it out")
    usual = [token for token in spec.added_tokens if token.special]
    if like is None:
        renamed = {usual_unk: unk_token}
        usual = [replace(t, content=renamed.get(t.content) or t.content) for t in usual]
        if special_tokens is not None:
            needed = {unk_token, *named_tokens(spec)}
            usual = given + [token for token in usual if token.content in needed]
    added = {token.content: replace(token, id=None) for token in usual + given}
    reserved = [*added, *named_tokens(spec)]
    if unk_token and unk_token not in reserved:
        reserved.insert(0 if algorithm == "char" else len(reserved), unk_token)

    if byte_fallback is None:
        byte_fallback = algorithm in ("bpe", "unigram") and _setting(spec, "byte_fallback", False)
    prefix = _setting(spec, "continuing_subword_prefix", "")
    suffix = _setting(spec, "end_of_word_suffix", "")
    if byte_fallback and not _setting(spec, "byte_fallback", False):
        spec = _with_byte_fallback(spec, algorithm, bool(prefix or suffix))
    reserved += BYTE_PIECES * byte_fallback
    if (algorithm in ("unigram", "char") and (prefix or suffix)) or (
        algorithm == "wordpiece" and suffix
    ):
        raise ValueError(
            f"like= marks the parts of a word with {suffix or prefix!r}, which a {algorithm}"
            " model cannot; train a model of its own kind, or leave like= out"
        )

    if normalizer is not None:
        if not isinstance(normalizer, normalizers.Normalizer):
            raise TypeError(f"normalizer must be a part such as NFKC(), not {normalizer!r:.60}")
        if spec.normalizer is not None:
            normalizer = normalizers.Sequence((normalizer, spec.normalizer))
        spec = replace(spec, normalizer=normalizer)
    spec = replace(
        spec, added_tokens=tuple(added.values()), special="match" if given else spec.special
    )
    byte_level = any(
        isinstance(part, normalizers.ByteLevel | pre_tokenizers.ByteLevel)
        for part in (*parts_of(spec.normalizer), *parts_of(spec.pre_tokenizer))
    )
    if byte_level and algorithm == "char":
        raise ValueError("like= is byte-level, so it has no characters to count; leave it out")
    return Recipe(
        algorithm,
        spec,
        tuple(dict.fromkeys(reserved)),
        unk_token,
        byte_fallback,
        byte_level,
        prefix,
        suffix,
        end_of_word_symbol or "",
        span_spaces,
    )


def _setting(spec: Spec, name: str, default: T) -> T:
    return getattr(spec.model, name, None) or default


def _special_tokens(tokens: Iterable[str | AddedToken] | None) -> list[AddedToken]:
    if isinstance(tokens, str):
        raise TypeError(f"special_tokens takes a list, as in [{tokens!r}]")
    found = []
    for token in tokens or ():
        if not isinstance(token, str | AddedToken):
            raise TypeError(f"a special token must be a str or an AddedToken, not {token!r:.60}")
        found.append(replace(AddedToken(token) if isinstance(token, str) else token, special=True))
    return found


def _adapted(like: Spec, algorithm: Algorithm) -> Spec:
    """Order the added tokens by id, and drop what belongs to the old vocabulary."""
    like = replace(like, added_tokens=tuple(sorted(like.added_tokens, key=lambda t: t.id or 0)))
    if not isinstance(like.model, models.SentencePiece):
        return like
    if isinstance(like.normalizer, normalizers.SentencePiece):
        like = replace(like, normalizer=replace(like.normalizer, user_defined_symbols=()))
    if algorithm in ("bpe", "unigram"):
        return like
    return to_tokenizers.convert(like)[0]


def _with_byte_fallback(spec: Spec, algorithm: Algorithm, has_affixes: bool) -> Spec:
    """Add the decoder that turns byte pieces back into text."""
    if isinstance(spec.model, models.SentencePiece):
        return spec
    if algorithm not in ("bpe", "unigram") or has_affixes or spec.decoder == decoders.ByteLevel():
        raise ValueError(
            "byte_fallback is for unigram, and for bpe without bytes or marks on its tokens"
        )
    later = (spec.decoder,) if spec.decoder else ()
    return replace(spec, decoder=decoders.Sequence((decoders.ByteFallback(), *later)))


def _unk_token_of(model: models.Model) -> str | None:
    match model:
        case models.SentencePiece():
            return next(iter(model.pieces_of_kind(models.PieceKind.UNKNOWN)), None)
        case models.Unigram():
            return None if model.unk_id is None else model.vocabulary.token(model.unk_id)
    return getattr(model, "unk_token", None) or None

"""The pipeline that each algorithm gets when there is none to copy."""

from typing import Literal

from ctok.spec import AddedToken, Spec, decoders, models, normalizers, pre_tokenizers
from ctok.spec import post_processors as post
from ctok.spec.part import check_choice

Algorithm = Literal["bpe", "wordpiece", "unigram", "char", "word"]
Style = Literal["byte_level", "classic", "sentencepiece"]

_BERT_TOKENS = ("[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]")
_SENTENCEPIECE_TOKENS = ("<unk>", "<s>", "</s>")


def choose_style(
    algorithm: Algorithm, style: Style | None, ends: tuple[str | None, ...]
) -> Style | None:
    marks_ends = ends != (None, None)
    if style is not None:
        check_choice("style", style, Style)
    elif algorithm == "bpe":
        style = "classic" if marks_ends else "byte_level"
    if style and algorithm != "bpe" and (algorithm, style) != ("unigram", "sentencepiece"):
        raise ValueError(f"the style {style!r} is for bpe, not for {algorithm}")
    if marks_ends and (style != "classic" or None not in ends):
        raise ValueError("only classic bpe marks the end of a word, with a suffix or a symbol")
    return style


def default_spec(
    algorithm: Algorithm, style: Style | None, suffix: str | None, symbol: str | None
) -> Spec:
    if style == "byte_level":
        return Spec(models.BPE({}), None, pre_tokenizers.ByteLevel(), None, decoders.ByteLevel())
    if style == "classic":
        return _classic_spec(suffix, symbol)
    if style == "sentencepiece" or algorithm == "unigram":
        # Marked spaces cannot be told from a literal mark, so only the style has them.
        marks = style == "sentencepiece"
        kinds = bytes([models.PieceKind.UNKNOWN])
        return Spec(
            models.SentencePiece(["<unk>"], [0], kinds, byte_fallback=True),
            normalizers.SentencePiece(b"", marks, False, marks, name="identity"),
            decoder=decoders.SentencePiece(marks, False),
            added_tokens=_specials(*_SENTENCEPIECE_TOKENS),
            special="text",
        )
    if algorithm == "wordpiece":
        return Spec(
            models.WordPiece(_BERT_TOKENS),
            normalizers.BertNormalizer(),
            pre_tokenizers.BertPreTokenizer(),
            post.BertProcessing(("[SEP]", 3), ("[CLS]", 2)),
            decoders.WordPiece(),
            _specials(*_BERT_TOKENS),
        )
    if algorithm == "word":
        splitter = pre_tokenizers.Whitespace()
        return Spec(models.WordLevel({}), None, splitter, added_tokens=_specials("<unk>"))
    return Spec(models.Characters([]), decoder=decoders.Fuse())


def _classic_spec(suffix: str | None, symbol: str | None) -> Spec:
    if suffix == "" or (symbol is not None and (len(symbol) != 1 or symbol.isspace())):
        raise ValueError(
            "end_of_word_symbol must be one visible character, and end_of_word_suffix not empty"
        )
    mark = symbol or suffix or "</w>"
    return Spec(
        models.BPE({}, unk_token="<unk>", end_of_word_suffix=None if symbol else mark),
        pre_tokenizer=pre_tokenizers.WhitespaceSplit(),
        decoder=decoders.BPEDecoder(mark),
        added_tokens=_specials("<unk>"),
    )


def _specials(*tokens: str) -> tuple[AddedToken, ...]:
    return tuple(AddedToken(token, special=True) for token in tokens)

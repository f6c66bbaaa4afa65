"""tiktoken's rank files: on each line a token in base64, and its rank, which is its id."""

import string
from binascii import a2b_base64, b2a_base64
from codecs import BOM_UTF8
from collections.abc import Iterator, Mapping

from ctok.spec import AddedToken, Spec, decoders, models, pre_tokenizers
from ctok.spec.part import BYTE_ALPHABET, Regex
from ctok_core.vocabulary import ID_LIMIT, Vocabulary, spelled_vocabulary

_BATCH_BYTES = 1 << 14
_ALLOWED_BYTES = f"{string.ascii_letters}{string.digits}+/={string.whitespace}".encode()


def from_ranks(
    ranks: Mapping[bytes, int], pattern: str, special_tokens: Mapping[str, int] | None = None
) -> Spec:
    """Build the spec of a tiktoken Encoding from its three parts."""
    return spec_of(spelled_vocabulary([dict(ranks)], BYTE_ALPHABET), pattern, special_tokens or {})


def spec_of(vocabulary: Vocabulary, pattern: str, special_tokens: Mapping[str, int]) -> Spec:
    """As `from_ranks`, for tokens that are spelled in the byte alphabet."""
    for text, token_id in special_tokens.items():
        if not 0 <= token_id < ID_LIMIT:
            raise ValueError(
                f"the special token {text!r} has the id {token_id};"
                f" ids must be from 0 to {ID_LIMIT - 1}"
            )
        if vocabulary.token(token_id) not in (None, text):
            raise ValueError(
                f"the special token {text!r} has the id {token_id}, which is a rank;"
                f" the ids from {vocabulary.size} on are free"
            )
    split = pre_tokenizers.Split(Regex(pattern, "tiktoken"), "Removed", invert=True)
    return Spec(
        models.RankedBPE(vocabulary),
        pre_tokenizer=pre_tokenizers.Sequence((split, pre_tokenizers.ByteLevel(use_regex=False))),
        decoder=decoders.ByteLevel(),
        added_tokens=tuple(AddedToken(*token, special=True) for token in special_tokens.items()),
        special="text",
    )


def parse_ranks(data: bytes) -> Vocabulary:
    """Return a file's tokens, spelled in the byte alphabet."""
    data = data.removeprefix(BOM_UTF8)
    line_count = 0

    def batches() -> Iterator[dict[bytes, int]]:
        nonlocal line_count
        start = 0
        while start < len(data):
            end = data.find(b"\n", start + _BATCH_BYTES) + 1 or len(data)
            try:
                tokens, ranks = _parse_lines(data[start:end])
            except ValueError:
                _refuse_bad_line(data, start, end)
                raise
            line_count += len(tokens)
            yield dict(zip(tokens, ranks, strict=True))
            start = end

    vocabulary = spelled_vocabulary(batches(), BYTE_ALPHABET)
    if len(vocabulary) != line_count:
        raise ValueError(f"{line_count - len(vocabulary)} lines repeat a token; keep one of each")
    return vocabulary


def _parse_lines(lines: bytes) -> tuple[list[bytes], list[int]]:
    fields = lines.split()
    if len(fields) % 2 or lines.translate(None, _ALLOWED_BYTES):
        raise ValueError("a line is not a token in base64 and its rank")
    return list(map(a2b_base64, fields[::2])), list(map(int, fields[1::2]))


def _refuse_bad_line(data: bytes, start: int, end: int) -> None:
    for number, line in enumerate(data[start:end].split(b"\n"), data.count(b"\n", 0, start) + 1):
        try:
            _parse_lines(line)
        except ValueError:
            raise ValueError(
                f"line {number} ({line[:60]!r}) is not a token in base64 and its rank"
            ) from None


def dump_ranks(vocabulary: Vocabulary) -> bytes:
    """Return the file for tokens that are spelled in the byte alphabet."""
    raw = vocabulary.unspelled(BYTE_ALPHABET)
    return b"".join(
        # An empty token needs a sign, or its line would have one field.
        b"%b %d\n" % (b2a_base64(token, newline=False) or b"=", rank)
        for rank in range(raw.size)
        if (token := raw.token_bytes(rank)) is not None
    )

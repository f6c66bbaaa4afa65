"""OpenAI's encodings: the patterns and special tokens that their rank files leave out."""

import contextlib
import os
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from ctok.atomic import atomic_write
from ctok.formats import rank_file
from ctok.formats.json_text import decode
from ctok.spec import Spec
from ctok_core.vocabulary import Vocabulary

ADDRESS = "https://openaipublic.blob.core.windows.net/"
_DOWNLOAD_LIMIT = 16 << 20
_TIMEOUT_SECONDS = 60
_RANK_COUNTS = (50256, 50281, 100256, 199998)  # the highest rank plus one, in each file

R50K_PATTERN = r"'(?:[sdmt]|ll|ve|re)| ?\p{L}++| ?\p{N}++| ?[^\s\p{L}\p{N}]++|\s++$|\s+(?!\S)|\s"
_CL100K_PATTERN = (
    r"'(?i:[sdmt]|ll|ve|re)|[^\r\n\p{L}\p{N}]?+\p{L}++|\p{N}{1,3}+| ?[^\s\p{L}\p{N}]++[\r\n]*+"
    r"|\s++$|\s*[\r\n]|\s+(?!\S)|\s"
)
_LEAD = r"[^\r\n\p{L}\p{N}]?"
_UPPER = r"[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]"
_LOWER = r"[\p{Ll}\p{Lm}\p{Lo}\p{M}]"
_CLITIC = "(?i:'s|'t|'re|'ve|'m|'ll|'d)?"
_O200K_PATTERN = (
    f"{_LEAD}{_UPPER}*{_LOWER}+{_CLITIC}|{_LEAD}{_UPPER}+{_LOWER}*{_CLITIC}"
    r"|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n/]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)


class Encoding(NamedTuple):
    file: str  # under ADDRESS
    sha256: str
    pattern: str
    special_tokens: dict[str, int]


def _marks(**ids: int) -> dict[str, int]:
    return {f"<|{name}|>": token_id for name, token_id in ids.items()}


def _harmony_tokens() -> dict[str, int]:
    named = {
        **_marks(startoftext=199998, constrain=200003, channel=200005, start=200006, end=200007),
        **_marks(message=200008, call=200012, **{"return": 200002}),
    }
    free = sorted(set(range(200000, 201088)) - set(named.values()))
    return named | {f"<|reserved_{token_id}|>": token_id for token_id in free}


_R50K = Encoding(
    "encodings/r50k_base.tiktoken",
    "306cd27f03c1a714eca7108e03d66b7dc042abe8c258b44c199a7ed9838dd930",
    R50K_PATTERN,
    _marks(endoftext=50256),
)
_P50K = _R50K._replace(
    file="encodings/p50k_base.tiktoken",
    sha256="94b5ca7dff4d00767bc256fdd1b27e5b17361d7b8a5f968547f9f23eb70d2069",
)
_O200K = Encoding(
    "encodings/o200k_base.tiktoken",
    "446a9538cb6c348e3516120d7c08b09f57c36495e2acfffe59a5bf8b0cfb1a2d",
    _O200K_PATTERN,
    _marks(endoftext=199999, endofprompt=200018),
)
# Where two share a file, the file by itself is taken for the first.
ENCODINGS = {
    "gpt2": _R50K._replace(
        file="gpt-2/encodings/main/encoder.json",
        sha256="196139668be63f3b5d6574427317ae82f612a97c5d1cdaf36ed2256dbf636783",
    ),
    "r50k_base": _R50K,
    "p50k_base": _P50K,
    "p50k_edit": _P50K._replace(
        special_tokens=_marks(endoftext=50256, fim_prefix=50281, fim_middle=50282, fim_suffix=50283)
    ),
    "cl100k_base": Encoding(
        "encodings/cl100k_base.tiktoken",
        "223921b76ee99bde995b7ff738513eef100fb51d18c93597a113bcffe865b2a7",
        _CL100K_PATTERN,
        _marks(endoftext=100257, fim_prefix=100258, fim_middle=100259, fim_suffix=100260)
        | _marks(endofprompt=100276),
    ),
    "o200k_base": _O200K,
    "o200k_harmony": _O200K._replace(special_tokens=_O200K.special_tokens | _harmony_tokens()),
}


def read(
    name: str, pattern: str | None = None, special_tokens: Mapping[str, int] | None = None
) -> Spec:
    """Read one of the ENCODINGS, from tiktoken's cache or else from OpenAI."""
    encoding = ENCODINGS[name]
    data = _cached_download(encoding)
    if encoding.file.endswith(".json"):
        ids = decode(data, dict[str, int])
        vocabulary = Vocabulary({k: v for k, v in ids.items() if k not in encoding.special_tokens})
    else:
        vocabulary = rank_file.parse_ranks(data)
    return _spec_of(vocabulary, encoding, pattern, special_tokens)


def parse_rank_file(
    data: bytes, pattern: str | None = None, special_tokens: Mapping[str, int] | None = None
) -> Spec:
    """Read any rank file. For one of OpenAI's, the pattern and special tokens may be left out."""
    vocabulary = rank_file.parse_ranks(data)
    encoding = _encoding_of(data)
    if encoding is None and vocabulary.size in _RANK_COUNTS:
        # Written afresh, a copy with other line ends has the original's checksum.
        encoding = _encoding_of(rank_file.dump_ranks(vocabulary))
    if encoding:
        return _spec_of(vocabulary, encoding, pattern, special_tokens)
    if pattern is None:
        raise ValueError(
            "a rank file does not say how to split text, and this is none of OpenAI's;"
            " give its regular expression as pattern= (--pattern), and any special_tokens="
        )
    return rank_file.spec_of(vocabulary, pattern, special_tokens or {})


def _digest(algorithm: str, data: bytes) -> str:
    import hashlib  # It loads OpenSSL, which takes 4 MiB.

    return hashlib.new(algorithm, data, usedforsecurity=False).hexdigest()


def _encoding_of(data: bytes) -> Encoding | None:
    sha256 = _digest("sha256", data)
    return next((known for known in ENCODINGS.values() if known.sha256 == sha256), None)


def _spec_of(
    vocabulary: Vocabulary,
    defaults: Encoding,
    pattern: str | None,
    special_tokens: Mapping[str, int] | None,
) -> Spec:
    return rank_file.spec_of(
        vocabulary,
        defaults.pattern if pattern is None else pattern,
        defaults.special_tokens if special_tokens is None else special_tokens,
    )


def _cached_download(encoding: Encoding) -> bytes:
    """Share tiktoken's cache: its folder, and its name for each file."""
    import tempfile

    url = ADDRESS + encoding.file
    chosen = os.environ.get("TIKTOKEN_CACHE_DIR", os.environ.get("DATA_GYM_CACHE_DIR"))
    if chosen == "":
        return _download(url, encoding.sha256)
    folder = Path(chosen) if chosen else Path(tempfile.gettempdir(), "data-gym-cache")
    path = folder / _digest("sha1", url.encode())
    with contextlib.suppress(OSError):
        if _digest("sha256", data := path.read_bytes()) == encoding.sha256:
            return data
    data = _download(url, encoding.sha256)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        # The default folder is open to all users, so a link found there is not to be followed.
        with atomic_write(path, follow_links=False) as file:
            file.write(data)
    except OSError:
        if chosen:  # the default folder may be another user's
            raise
    return data


def _download(url: str, sha256: str) -> bytes:
    from http.client import HTTPException
    from urllib.request import urlopen

    try:
        with urlopen(url, timeout=_TIMEOUT_SECONDS) as response:
            data: bytes = response.read(_DOWNLOAD_LIMIT)
    except (OSError, HTTPException) as error:
        raise FileNotFoundError(
            f"{url} is not in tiktoken's cache, and downloading it failed: {error}."
            " Fetch it another way, and load the file."
        ) from error
    if _digest("sha256", data) != sha256:
        raise ValueError(f"the download of {url} has the wrong checksum; try again")
    return data

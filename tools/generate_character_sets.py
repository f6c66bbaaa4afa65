"""Writes the character sets in ctok/unicode/tables by running the reference libraries.

Usage: python tools/generate_character_sets.py
"""

from collections import defaultdict
from collections.abc import Callable

import numpy as np
import tiktoken
from regex._regex_core import PROPERTIES
from tokenizers import Regex, decoders, pre_tokenizers

from ctok.unicode import save_tables
from ctok.unicode.sets import CODE_LIMIT, CharSet

ALL = "".join(map(chr, [*range(0xD800), *range(0xE000, CODE_LIMIT)]))
BYTES = {bytes([byte]): byte for byte in range(256)}
POSIX = ["alnum", "alpha", "ascii", "blank", "cntrl", "digit", "graph", "lower", "print", "punct"]
POSIX += ["space", "upper", "word", "xdigit"]
COMMON_PROPERTIES = ["l", "lu", "ll", "lt", "lm", "lo", "m", "n", "p", "s", "z", "han"]


def keep_with_tiktoken(pattern: str, text: str) -> str:
    encoding = tiktoken.Encoding("", pat_str=pattern, mergeable_ranks=BYTES, special_tokens={})
    return encoding.encode_to_numpy(text).astype(np.uint8).tobytes().decode()


def keep_with_oniguruma(pattern: str, text: str) -> str:
    """Return the characters of `text` that a one-character pattern matches."""
    return decoders.Replace(Regex(rf"(?:(?!{pattern})\O){{1,999}}"), "").decode([text])


DIALECTS: dict[str, Callable[[str, str], str]] = {
    "tokenizers": keep_with_oniguruma,
    "tiktoken": keep_with_tiktoken,
}


def set_of(members: str) -> CharSet:
    flags = np.zeros(CODE_LIMIT, np.int8)
    flags[np.frombuffer(members.encode("utf-32-le"), "<u4")] = 1
    return CharSet(np.flatnonzero(np.diff(flags, prepend=0, append=0)))


def accepts(dialect: str, pattern: str) -> bool:
    try:
        DIALECTS[dialect](pattern, "a")
    except Exception:  # tokenizers raises nothing narrower
        return False
    return True


def property_names() -> list[list[str]]:
    """Return groups of synonyms to try. `regex` supplies the names, but none of the members."""
    groups = defaultdict(list)
    for kind in ("GENERALCATEGORY", "SCRIPT"):
        for name, value in PROPERTIES[kind][1].items():
            groups[kind, value].append(name.lower())
    groups["cased letter"] = ["lc", "casedletter"]
    for name, (number, values) in PROPERTIES.items():
        # The POSIX names mean something else in each library, and with brackets or without.
        if "TRUE" in values and name.lower() not in ("word", "xdigit"):
            groups[number if name.lower() not in POSIX else name].append(name.lower())
    return [*groups.values(), ["ascii"]]


def pattern_sets() -> tuple[dict[str, CharSet], dict[str, CharSet]]:
    """Return the sets that real models use, and the others."""
    common, rare = {}, {}
    for dialect, keep in DIALECTS.items():
        for letter in "dsw":
            for spelling in (rf"\{letter}", rf"[\{letter}]"):
                common[f"{dialect}:{spelling}"] = set_of(keep(spelling, ALL))
        for name in POSIX:
            rare[f"{dialect}:[:{name}:]"] = set_of(keep(f"[[:{name}:]]", ALL))
        for names in property_names():
            spellings = [rf"\p{{{name}}}" for name in names if accepts(dialect, rf"\p{{{name}}}")]
            members = set_of(keep(spellings[0], ALL)) if spellings else None
            for spelling in spellings:
                is_common = spelling[3:-1] in COMMON_PROPERTIES
                (common if is_common else rare)[f"{dialect}:{spelling}"] = members
    return common, rare


def pieces(pre_tokenizer: pre_tokenizers.PreTokenizer, text: str) -> list[str]:
    return [piece for piece, _ in pre_tokenizer.pre_tokenize_str(text)]


def pre_tokenizer_sets() -> dict[str, CharSet]:
    visible = set_of("".join(pieces(pre_tokenizers.WhitespaceSplit(), ALL)))
    unpunctuated = set_of("".join(pieces(pre_tokenizers.Punctuation("removed"), ALL)))
    runs = pieces(pre_tokenizers.Whitespace(), ALL)
    words = [run for run in runs if len(pieces(pre_tokenizers.Whitespace(), "a" + run[0])) == 1]
    runs = pieces(pre_tokenizers.Digits(), ALL)
    return {
        "whitespace": set_of(ALL) & ~visible,
        "punctuation": set_of(ALL) & ~unpunctuated,
        "word": set_of("".join(words)),
        "digits": set_of("".join(runs[1::2])),
    }


def script_sets() -> dict[str, CharSet]:
    splitter = pre_tokenizers.UnicodeScripts()
    # A character without a script vanishes when it stands alone.
    alone = pre_tokenizers.Sequence([pre_tokenizers.FixedLength(1), splitter])
    scripts: dict[str, str] = {}
    for run in pieces(splitter, "".join(pieces(alone, ALL))):
        same = (first for first in scripts if len(pieces(splitter, first + run[0])) == 1)
        first = next(same, run[0])
        scripts[first] = scripts.get(first, "") + run
    return {f"{ord(first):04X}": set_of(members) for first, members in scripts.items()}


def case_tables() -> dict[str, list[int]]:
    """Return the characters that have other cases, the least of each one's cases, and folds."""
    cased = keep_with_oniguruma(r"[\p{Cased}\p{CWCM}\p{CWCF}]", ALL)
    tables = defaultdict(list)
    for char in cased:
        cases = keep_with_tiktoken(f"(?i:{char})", cased)
        found = keep_with_oniguruma(f"(?i:{char})(?=\0)", "\0".join(cased) + "\0")
        if found != cases:
            raise SystemExit(f"the dialects differ on the cases of {char}: {cases}, {found}")
        if len(cases) > 1:
            tables["codes"].append(ord(char))
            tables["least"].append(ord(cases[0]))
        fold = char.casefold()
        if len(fold) > 1 and keep_with_oniguruma(rf"\A(?i:{char})\z", fold):
            tables["expansions"] += map(ord, char + fold.ljust(3, "\0"))
    return tables


def save_sets(file: str, sets: dict[str, CharSet]) -> None:
    """Store equal sets once, under all their names."""
    names = defaultdict(list)
    for name, members in sets.items():
        names[members].append(name)
    save_tables(file, {" ".join(group): members.edges for members, group in names.items()})


if __name__ == "__main__":
    save_tables("cases", case_tables())
    save_sets("scripts", script_sets())
    common, rare = pattern_sets()
    save_sets("common_sets", common | pre_tokenizer_sets())
    save_sets("rare_sets", rare)

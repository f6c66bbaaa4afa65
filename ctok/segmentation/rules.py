"""Decides whether a period, question mark or other stop ends its sentence."""

import re
from collections.abc import Container

from ctok.segmentation import english

_CJK_STOPS = "。｡．！？"
STOPS = ".?!…‼⁇⁈⁉‽।॥؟۔։።፧။។" + _CJK_STOPS
_CLOSERS = ")]}”’»›」』）】》〉〕］｣"
_OPENING_QUOTES = "\"'`“‘„«‹"
_OPENERS = _OPENING_QUOTES + "([{<*_¿¡"
_TRAILING = f"[{re.escape(STOPS + _CLOSERS)}]"

# A stop and what closes the sentence with it.
ENDING = re.compile(
    rf"""
    (?: {_TRAILING}
      | ["'](?![^\W\d]) | (?<=[?!{_CJK_STOPS}])["'](?=[぀-ヿ])     # quotes that open no word
      | [“‘«‹*_]++(?!\S)                                       # German quotes, Markdown
      | \[\d{{1,3}}\]                                          # a footnote
      | [ \xa0\u202f](?: {_TRAILING}++ | '' | [:;=]-?[()DP]++ )(?!\S)  # . . . and emoticons
      | [ ]["'](?=[ \t]*+(?:[\r\n]|\Z))                         # a stray quote that ends the line
    )*
    """,
    re.VERBOSE,
)

# Mail and web text also end sentences with things other than stops. Each has a cue in it.
CUES = ":;@=_*-"
FINAL_ITEM = re.compile(
    r"""
      ://[^\s:]++(?::\d[^\s:]*+)? (?<=[\w/>]) (?=\s++(?:[A-Z][a-z]|https?:))     # a URL
    | (?<=\w)@[\w.-]++ (?: >(?=\s++[A-Z0-9]) | (?<=\w)(?=\s++[A-Z][a-z]) )          # an address
    | (?: (?<=/\d\d\ \d\d) | (?<=/\d{4}\ \d\d) )
      (?::\d\d){1,2} (?:\ [AP]M)?+ (?=\s++(?:[A-Z][a-z]|I\ ))                # a header's date
    | (?<=\s)[:;]-?[()DP]++ (?=\s++[A-Z])                                    # an emoticon
    | (?: ={8,}+ | _{8,}+ | \*{8,}+ | -{8,}+ ) (?=\s++["\w](?<!_))           # a ruled line
    """,
    re.VERBOSE,
)

_LIST_MARKER = re.compile(r"(?:\A|:\s*\n\s*)(?:\d{1,3}(?:\.\d{1,2})*|[a-zA-Z]|[IVX]+|[ivx]+)\Z")
_ENCLOSED = re.compile(rf"[^:;=]*[{re.escape(_CLOSERS)}\"'“«](?<!\d\])")
_STREET_NAME = re.compile(r"[A-Z0-9]")
_LAST_LETTERS = re.compile(r"(?<![\w.'’])[^\W\d_]+(?:\.[^\W\d_]+)*\Z")
_INITIALS = re.compile(r"\w(?:\.\w)*|(?:[A-Z][a-z]?\.)+[A-Z][a-z]?")
_NO_VOWEL = re.compile(r"[b-df-hj-np-tv-xz]{2,5}", re.IGNORECASE)
_TWO_WORDS = re.compile(rf"[{re.escape(_OPENERS)}]*+([^\W\d_]+(?:\.|-(?=\w))?)\s*(\w*)")
_SPEAKER = re.compile(rf"(?:[A-Z][\w.]*\s+){{1,3}}(?:{'|'.join(english.SPEECH_VERBS)})[.,;]")
_JAPANESE_QUOTATIVES = ("と", "って")
_ELLIPSES = ("..", ". .", "…")
# A company's name or a time with little before it is a subject or an opening phrase.
_SHORTEST_CLAUSE = 4
# The most letters in a capitalized word that is taken for an unlisted abbreviation.
_LONGEST_GUESSED = 5


def ends_sentence(before: str, ending: str, after: str, added: Container[str] = ()) -> bool:
    """Whether `ending`, a match of `ENDING`, ends the sentence. `added` are more abbreviations."""
    if not before or before[-1] in "([" or after[0] in ",;，、":
        return False
    if ending == ".":
        return _period_ends(before, after, added)
    if ending[0] in _CJK_STOPS:
        return _cjk_stop_ends(before, ending, after)
    if ending.startswith(_ELLIPSES) and ending[-1] not in "?!":
        return after.lstrip(_OPENERS)[:1].isupper()
    if ending == "!" and before.endswith(english.EXCLAIMED_NAMES):
        return _starts_sentence(after)
    if _ENCLOSED.fullmatch(ending):
        return _enclosed_stop_ends(before, ending, after, added)
    return True


def _cjk_stop_ends(before: str, ending: str, after: str) -> bool:
    if ending == "．":  # also the decimal point and the period of full-width initials
        return not (before[-1].isupper() or (before[-1].isdigit() and after[0].isdigit()))
    return ending[-1] in STOPS or not after.startswith(_JAPANESE_QUOTATIVES)


def _enclosed_stop_ends(before: str, ending: str, after: str, added: Container[str]) -> bool:
    """A stop inside quotes or brackets may end only what they enclose."""
    if after.lstrip("(-–— ")[:1].islower() or after.startswith(_JAPANESE_QUOTATIVES):
        return False
    if ending == ".)":
        return _period_ends(before, after, added)
    return ending[0] == "." or not _SPEAKER.match(after)


def _period_ends(before: str, after: str, added: Container[str]) -> bool:
    if before[-1].isspace():
        return True
    *earlier, word = before.rsplit(None, 1)
    lead = earlier[0] if earlier else ""
    if (not lead or lead[-1] == ":") and _LIST_MARKER.search(before):
        return False
    if added and word.lstrip(_OPENERS).lower() in added:
        return _starts_sentence(after)
    if not word.isalpha():
        match = _LAST_LETTERS.search(word)
        if match is None:
            return True
        word = match[0]

    lowered = word.lower()
    if lowered in english.BEFORE_NUMBER and (after[0].isdigit() or after[0] in "#$"):
        return False
    if lowered in english.ABBREVIATIONS and (word.istitle() or lowered not in english.ALSO_WORDS):
        return _abbreviation_ends(lead, word, after)
    if len(word) == 1 and after[0].isupper() and _last_word(lead).lower() in english.LABELS:
        return True
    if lowered in added or _are_initials(word):
        return lead != "The" and _starts_sentence(after)
    # Careless writers start sentences in lower case, so a word must also look abbreviated.
    return not (
        after[0].islower()
        and after.split(None, 1)[0].islower()
        and ((len(word) <= _LONGEST_GUESSED and word.istitle()) or _NO_VOWEL.fullmatch(word))
    )


def _abbreviation_ends(lead: str, word: str, after: str) -> bool:
    """`lead` is what precedes the abbreviation `word` in its sentence."""
    abbreviation = word.lower()
    if abbreviation in english.NEVER_LAST:
        return False
    if word in english.TITLES_OR_STREETS and not _STREET_NAME.match(_last_word(lead)):
        return False
    if _starts_sentence(after):
        return True
    if abbreviation in english.OFTEN_LAST or (abbreviation in english.STATES and lead[-1:] == ","):
        return (
            after[0].isupper()
            and _two_words(after)[0].removesuffix(".").lower() not in english.CONTINUATIONS
            and len(lead.split()) >= _SHORTEST_CLAUSE
            and not lead.isupper()
        )
    return False


def _are_initials(word: str) -> bool:
    if len(word) == 1:
        return word.isupper() or word.islower()  # a script without case has one-letter words
    return "." in word and _INITIALS.fullmatch(word) is not None


def _starts_sentence(after: str) -> bool:
    """Whether the next word is capitalized for no other reason than that it starts a sentence."""
    first, second = _two_words(after)
    return (
        first in english.STARTERS
        or (first in english.WEAK_STARTERS and second in english.PRONOUNS_AND_ARTICLES)
        or (after[0] in _OPENING_QUOTES and first.istitle())
    )


def _last_word(text: str) -> str:
    return text.rsplit(None, 1)[-1] if text else ""


def _two_words(after: str) -> tuple[str, str]:
    """The next two words; the first keeps its period or hyphen, as `A.` and `A-` are not `A`."""
    match = _TWO_WORDS.match(after)
    return (match[1], match[2]) if match else ("", "")

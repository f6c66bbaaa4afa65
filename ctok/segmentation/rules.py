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
_EMOTICON = r"[:;=]-?[()DP]++"

# A stop and what closes the sentence with it.
ENDING = re.compile(
    rf"""
    (?: {_TRAILING}++
      | ["'](?![^\W\d])                                     # a quote that opens no word
      | [“‘«‹*_]++(?!\S)                                    # German quotes, Markdown
      | \[\d{{1,3}}\]                                       # a footnote
      | [ \xa0\u202f] (?: {_TRAILING}++ | '' ) (?!\S)       # . . . and French spacing
      | [ ] {_EMOTICON} (?!\S)
      | [ ]["'] (?=[ \t]*+(?:[\r\n]|\Z))                    # a stray quote that ends the line
    )*
    """,
    re.VERBOSE,
)

# Mail and web text also end sentences with things other than stops. Each has a cue in it.
CUES = ":;@=_*-"
FINAL_ITEM = re.compile(
    rf"""
    # a URL
      ://[^\s:]++(?::\d[^\s:]*+)? (?<=[\w/>]) (?=\s++(?:[A-Z][a-z]|https?:))
    # a mail address
    | (?<=\w)@[\w.-]++ (?: >(?=\s++[A-Z0-9]) | (?<=\w)(?=\s++[A-Z][a-z]) )
    # the time after the date in a mail header
    | (?: (?<=/\d\d\ \d\d) | (?<=/\d\d\d\d\ \d\d) ) :\d\d(?::\d\d)? (?:\ [AP]M)?
      (?=\s++(?:[A-Z][a-z]|I\ ))
    | (?<=\s) {_EMOTICON} (?=\s++[A-Z])
    # a ruled line
    | (?: ={{8,}}+ | _{{8,}}+ | \*{{8,}}+ | -{{8,}}+ ) (?=\s++(?:"|[^\W_]))
    """,
    re.VERBOSE,
)

_LIST_MARKER = re.compile(r"(?:\A|:\s*\n\s*)(?:\d{1,3}(?:\.\d{1,2})*|[a-zA-Z]|[IVX]+|[ivx]+)\Z")
_ENCLOSED = re.compile(rf"[^:;=]*[{re.escape(_CLOSERS)}\"'“«](?<!\d\])")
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
# And in a word that is taken for an abbreviated unit after a number.
_LONGEST_UNIT = 3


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
    return not (after[0].islower() and _is_unlisted_abbreviation(lead, word, after))


def _is_unlisted_abbreviation(lead: str, word: str, after: str) -> bool:
    """Lower case after the period is no proof, since careless writers start sentences with it."""
    following = after.split(None, 1)[0]
    return following in english.NEVER_FIRST or (
        following.islower()
        and (
            (len(word) <= _LONGEST_GUESSED and word.istitle())
            or (len(word) <= _LONGEST_UNIT and lead[-1:].isdigit())
            or _NO_VOWEL.fullmatch(word) is not None
        )
    )


def _abbreviation_ends(lead: str, word: str, after: str) -> bool:
    """`lead` is what precedes the abbreviation `word` in its sentence."""
    abbreviation = word.lower()
    if abbreviation in english.NEVER_LAST:
        return False
    if word in english.TITLES_OR_STREETS and not _ends_with_name_or_number(lead):
        return False
    if _starts_sentence(after):
        return True
    closes_phrase = (
        abbreviation in english.OFTEN_LAST
        or (abbreviation in english.STATES and lead.endswith(","))
        or (abbreviation in english.ALSO_INITIALS and _ends_with_name_or_number(lead))
    )
    return (
        closes_phrase
        and after[0].isupper()
        and _two_words(after)[0].removesuffix(".").lower() not in english.CONTINUATIONS
        and len(lead.split()) >= _SHORTEST_CLAUSE
        and not lead.isupper()
    )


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


def _ends_with_name_or_number(text: str) -> bool:
    initial = _last_word(text)[:1]
    return initial.isupper() or initial.isdigit()


def _last_word(text: str) -> str:
    return text.rsplit(None, 1)[-1] if text else ""


def _two_words(after: str) -> tuple[str, str]:
    """The next two words; the first keeps its period or hyphen, as `A.` and `A-` are not `A`."""
    match = _TWO_WORDS.match(after)
    return (match[1], match[2]) if match else ("", "")

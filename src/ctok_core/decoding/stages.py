"""The general route, for decoders that act across tokens: a list of tokens goes through stages.

Each stage takes the tokens so far and returns those that no later one can change, or if `final`
all the rest. So one pass serves whole texts and streams. After a Fuse, the one remaining token
travels in fragments.
"""

import codecs
import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from ctok_core.decoding.decoder import Decoder
from ctok_core.decoding.rules import ByteToken, Rule, Substitute, Trim
from ctok_core.vocabulary import Vocabulary


class Token(NamedTuple):
    text: bytes
    id: int = -1  # if it still is one token of the vocabulary


Stage = Callable[[list[Token], bool], list[Token]]
Source = Callable[[list[int], bool], list[Token]]


def spell(tokens: Vocabulary, skipped: frozenset[int]) -> Source:
    """Start from the tokens as the vocabulary has them."""
    return lambda ids, final: [
        Token(tokens.token_bytes(id) or b"", id) for id in ids if id not in skipped
    ]


def decode_with(decoder: Decoder, skip_special_tokens: bool) -> Source:
    """Start from the fragments of another decoder's text."""
    stream = decoder.stream((), skip_special_tokens)
    return lambda ids, final: [Token(stream.feed(ids, final).encode())]


def run(source: Source, stages: Sequence[Stage], ids: list[int], final: bool) -> str:
    tokens = source(ids, final)
    for stage in stages:
        tokens = stage(tokens, final)
    return _joined(tokens).decode()


def _joined(tokens: list[Token]) -> bytes:
    return b"".join([token.text for token in tokens])


def rewrite_each(rewrite: Callable[[str], str]) -> Stage:
    return lambda tokens, final: [Token(rewrite(text.decode()).encode(), id) for text, id in tokens]


def drop_empty(tokens: list[Token], final: bool) -> list[Token]:
    return [token for token in tokens if token.text]


class EachToken:
    def __init__(self, rule: Rule) -> None:
        self._rule = rule
        self._first = True
        self._held: list[Token] = []

    def __call__(self, tokens: list[Token], final: bool) -> list[Token]:
        tokens, self._held = self._held + tokens, []
        if tokens and self._rule.minds_last and not final:
            self._held.append(tokens.pop())
        result = []
        for count, (text, id) in enumerate(tokens, 1):
            last = final and count == len(tokens)
            result.append(Token(self._rule.rewrite(text, self._first, last, id), id))
            self._first = False
        return result


class DropRepeats:
    def __init__(self) -> None:
        self._previous: bytes | None = None

    def __call__(self, tokens: list[Token], final: bool) -> list[Token]:
        result = []
        for token in tokens:
            if token.text != self._previous:
                result.append(token)
            self._previous = token.text
        return result


class JoinByteTokens:
    """Makes one token of each valid stretch of byte tokens, and a U+FFFD of each other byte."""

    _rule = ByteToken()

    def __init__(self) -> None:
        self._run = bytearray()

    def __call__(self, tokens: list[Token], final: bool) -> list[Token]:
        result = []
        for token in tokens:
            if (byte := self._rule.rewrite(token.text, False, False)) != token.text:
                self._run += byte
            else:
                result += [*self._end_run(), token]
        return result + self._end_run() if final else result

    def _end_run(self) -> list[Token]:
        if not self._run:
            return []
        text, self._run = self._run.decode(errors="surrogateescape"), bytearray()
        stretches = re.findall("([^\udc80-\udcff]+)|.", text)
        return [Token((stretch or "\ufffd").encode()) for stretch in stretches]


class Repair:
    """Makes fragments of valid UTF-8 from raw bytes."""

    def __init__(self) -> None:
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")

    def __call__(self, tokens: list[Token], final: bool) -> list[Token]:
        return [Token(self._decoder.decode(_joined(tokens), final).encode())]


class Gather:
    """Joins everything into one token, which must wait for the end."""

    def __init__(self) -> None:
        self._tokens: list[Token] = []

    def __call__(self, tokens: list[Token], final: bool) -> list[Token]:
        self._tokens += tokens
        if not final:
            return []
        tokens, self._tokens = self._tokens, []
        return [Token(_joined(tokens))]


class SubstituteInFragments:
    """Applies a rule of one non-empty pair, holding back what may be the start of a match."""

    def __init__(self, rule: Substitute) -> None:
        self._rule = rule
        self._held = b""

    def __call__(self, tokens: list[Token], final: bool) -> list[Token]:
        ((old, _),) = self._rule.pairs
        text = self._held + _joined(tokens)
        self._held = b"" if final else text.split(old)[-1][-len(old) :]
        while not old.startswith(self._held):
            self._held = self._held[1:]
        return [Token(self._rule.rewrite(text.removesuffix(self._held), True, True))]


class TrimFragments:
    """Trims the ends of the whole text, holding back the characters that may be at one."""

    def __init__(self, rule: Trim) -> None:
        self._content, self._start, self._stop = rule.content, rule.start, rule.stop
        self._trailing = 0  # how many are held back

    def __call__(self, tokens: list[Token], final: bool) -> list[Token]:
        content, text = self._content, _joined(tokens)
        kept = Trim(content, self._start, 0).rewrite(text, True, True)
        self._start = 0 if kept else self._start - len(text) // len(content)
        body = Trim(content, 0, self._stop).rewrite(kept, True, True)
        trailing = (len(kept) - len(body)) // len(content)
        # Those held so far stay at the end only if nothing but more of them came.
        only_more = not kept.replace(content, b"")
        still_held = min(self._trailing, self._stop - trailing) if only_more else 0
        released, self._trailing = self._trailing - still_held, still_held + trailing
        return [Token(content * released + body)]

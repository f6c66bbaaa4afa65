"""What the normalizers declare about cuts is true, and allows the cuts that speed needs."""

import random

import pytest

from ctok.compile.normalizers import compile_normalizer
from ctok.compile.steps import ANYTHING, NO_CUT, PLANE, Maps, Opaque, Prefixes, Strips
from ctok.spec import normalizers as spec
from normalizer_cases import BERTS, FORMS, TABLES, chain, charsmap, compiled_rules, random_texts

SYMBOLS = ("ae", "eos", "A\u0301", "²x", "\n\n", " ,", "😀=")


def only_mapping(name, symbols=()):
    return spec.SentencePiece(charsmap(name), False, False, False, user_defined_symbols=symbols)


CASES = {
    **{repr(part): lambda part=part: part for part in [*FORMS, *BERTS[::3], *TABLES]},
    "replace with nothing": lambda: spec.Replace("e", ""),
    "replace with emoji": lambda: spec.Replace("e", "😀"),
    "precompiled": lambda: spec.Precompiled(charsmap("t5")),
    "precompiled, folding": lambda: spec.Precompiled(charsmap("nmt_nfkc_cf")),
    "precompiled, odd": lambda: spec.Precompiled(charsmap("odd")),
    "sentencepiece": lambda: only_mapping("t5"),
    "sentencepiece, symbols": lambda: only_mapping("nmt_nfkc_cf", SYMBOLS),
    "sentencepiece, odd": lambda: only_mapping("odd", SYMBOLS),
}


class Claims:
    """A Maps effect, read one character at a time."""

    def __init__(self, part):
        self.effect = effect = compile_normalizer(part)[0].effects[0]
        columns = [column.tolist() for column in effect[:4]]
        self.rows = {code: row for code, *row in zip(*columns, strict=True)}
        self.growth = {}
        for before, after in [] if effect.may_become is None else effect.may_become.tolist():
            self.growth.setdefault(before, []).append(after)

    def of(self, char):
        if ord(char) >= PLANE:
            return NO_CUT, ANYTHING if self.effect.cuts_after_other_planes else NO_CUT, False
        return self.rows.get(ord(char), (ord(char), ord(char), True))

    def starts(self, char):
        found = [self.of(char)[0]]
        for code in found:
            found += [after for after in self.growth.get(code, ()) if after not in found]
        return found

    def cuts(self, before, after):
        return NO_CUT not in (self.of(before)[1], self.of(after)[0])


@pytest.mark.parametrize("case", CASES)
def test_cuts_change_nothing(case):
    part = CASES[case]()
    claims, rewrite, cuts = Claims(part), chain(part).rewrite, 0
    for text in random_texts(3000):
        whole = rewrite(text)
        for at in range(1, len(text)):
            if not claims.cuts(text[at - 1], text[at]):
                continue
            cuts += 1
            left, right = rewrite(text[:at]), rewrite(text[at:])
            assert left + right == whole, ascii((text, at))
            assert ord(right[0]) in claims.starts(text[at]), ascii((text, at))
            _, last, single = claims.of(text[at - 1])
            assert last == ANYTHING or left[-1] == chr(last), ascii((text, at))
            if single and at > 1 and claims.cuts(text[at - 2], text[at - 1]):
                assert left[:-1] == rewrite(text[: at - 1]), ascii((text, at))
    assert cuts > 1000


@pytest.mark.parametrize("case", CASES)
def test_claims_about_each_character(case):
    part = CASES[case]()
    claims, rewrite = Claims(part), chain(part).rewrite
    everything = [chr(code) for code in range(PLANE) if not 0xD800 <= code < 0xE000]
    for char in everything:
        first, last, single = claims.of(char)
        text = rewrite(char)
        assert first == NO_CUT or text[0] == chr(first), ascii(char)
        assert last >= ANYTHING or text[-1] == chr(last), ascii(char)
        assert not single or len(text) == 1, ascii(char)
    unlisted = [char for char in everything if ord(char) not in claims.rows]
    random.Random(0).shuffle(unlisted)
    for char, around in zip(unlisted[:5000], random_texts(5000, 4), strict=False):
        assert char in rewrite(around + char + around), ascii(around + char)


@pytest.mark.parametrize("case", [repr(spec.NFC()), repr(BERTS[0]), "precompiled", "sentencepiece"])
def test_there_are_cuts_after_letters(case):
    claims = Claims(CASES[case]())
    for letter in "azAZ09éñßİệйяЁαώب中かがア가각कก.,":
        assert claims.cuts(letter, " "), letter
        assert claims.of(letter)[1] < PLANE, letter


@pytest.mark.parametrize("part", [spec.NFC(), spec.BertNormalizer()], ids=repr)
def test_there_are_cuts_around_punctuation_and_ideographs(part):
    claims = Claims(part)
    for mark in ".,(=<。，中":
        assert all(claims.cuts(other, mark) and claims.cuts(mark, other) for other in "aÉй中")


def test_whitespace_rules_are_declared():
    def effects(part):
        return compile_normalizer(part)[0].effects

    whole = effects(spec.SentencePiece())
    assert [type(effect) for effect in whole] == [Maps, Strips, Prefixes, Maps]
    assert whole[1].codes.tolist() == [ord(" "), ord("▁")]
    assert effects(spec.SentencePiece(treat_whitespace_as_suffix=True)) == (Opaque(),)
    strip = chain(spec.Strip()).rewrite
    stripped = [code for code in range(0xD800) if not strip(chr(code))]
    assert effects(spec.Strip())[0].codes.tolist() == stripped


def test_a_key_that_swallows_any_character_allows_no_cuts():
    part = spec.Precompiled(compiled_rules(norm_map=[("\u0600", "#")]))
    assert chain(part).rewrite("\u0600x") == "#"
    assert compile_normalizer(part)[0].effects == (Opaque(),)

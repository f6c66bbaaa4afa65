import random

import pytest

from ctok.segmentation import sentence_spans, sentences

# A bar stands where one sentence ends and the next begins.
CASES = {
    "stops": [
        "It rained. |Did it? |Yes! |Really?! |It did",
        "Wow!!! |That was close ! ! |Go on.",
        "Where is it? |no idea. |ask someone else.",
        "He works at Yahoo! and likes it. |She left Yahoo! |She was bored.",
    ],
    "titles": [
        "Mr. Ito met Mrs. Ng, Prof. May and Lt. Gen. Who. |They talked.",
        "We asked Dr. No about St. Paul. |He lives on Elm Dr. |The house is red.",
        "Use a fast one, e.g. The Flash vs. The Rest. |P.S. I mean it.",
    ],
    "companies": [
        "Acme Corp. said profit rose. |Rival Co. Ltd. did not.",
        "The unit was sold last year to Acme Inc. |Revenue has doubled since.",
        "The plan was first backed by Acme Corp. Chairman Jo Park.",
        "Acme Inc. Buys Rival",
        "She is an analyst at A.G. Edwards. |He left his old job at Renault S.A. |Rivals called.",
        "It bought a large stake in Acme Inc. (ACM) on Friday.",
    ],
    "places": [
        "The U.S. Senate met. |Prices fell in the U.S. |The dollar rose.",
        "Talks between the U.S. And Japan ended in the U.K. |Is it over?",
        "The firm is based in Palo Alto, Calif. |Shares fell.",
        "Rep. Lee (D., Mass.) and the N.Y. Times agreed.",
        "She was ill. |Doctors in Peoria, Ill. were called.",
    ],
    "initials": [
        "J. R. R. Tolkien met John F. Kennedy and J. A. Smith. |It was brief.",
        "She has a Ph.D. in law. |So do I. |We studied Roe v. Wade.",
        "They lack vitamin C. |Oranges help.",
        "А. С. Пушкин родился в Москве. |Он поэт.",
    ],
    "numbers": [
        "It rose 3.5% to $1,000.50 on Nov. 29. |1987 was worse.",
        "It is No. 1 in Fig. 3. |I said no. |Nobody heard.",
        "Trading on the floor ends at 4 p.m. EST. |We all left at 5 p.m. |Traffic was bad.",
        "1. Open it. |2. Close it. |3.1. Leave.",
        "Steps:\n1. Open it.",
    ],
    "ellipses": [
        "Well... maybe not... |Then again… who knows… |Nobody.",
        "It is . . . odd . . . . |Go on.",
        "He wrote [...] Paris (!) Twice.",
    ],
    "quotes and brackets": [
        "“Stop.” |Go on.",
        '"Why?" she asked. |"Why not?" Tom said. |"Fine." |He left.',
        "``It is over.'' |The market agreed.",
        "„Halt.“ |Dann ging er. |« Oui. » |Il part.",
        "It works (really!) and is cheap. |(Try it.) |You will see.",
        "It is old.[1] |**It works.** |Use it.",
    ],
    "web text": [
        "See https://example.com/a.b?q=1.5 or mail a.b@example.org today. |Run setup.py. |Done.",
        "See https://example.com/a |Then come back.",
        "Loved it. :) |Will return :-) |Thanks",
        "Jo <jo@example.org> |02/13/2001 08:02 PM |Please call at 3:30 PM Monday.",
        "Notes\n==========\n|Read them.",
    ],
    "unlisted abbreviations": [
        "The Amer. edition has pkgs. costing a fraction, 5 in. wide.",
        "It is an abbrev. of that.",
    ],
    "lines": [
        "A heading\n\n|A wrapped\nline by Mr.\n \n|Next",
        "One\r\nline\r\n\r\n|Two\u2029|Three",
    ],
    "other scripts": [
        "今天下雨。|你去吗？|不去！|他说：“好。”|我们走吧?|好",
        "「行く。」と言った。|値は３．１４です．|終わり",
        "यह ठीक है। |هل أنت هنا؟ |Yes.",
    ],
}


@pytest.mark.parametrize("marked", [case for cases in CASES.values() for case in cases])
def test_boundaries(marked):
    assert sentences(marked.replace("|", "")) == [part.strip() for part in marked.split("|")]


def test_spans_leave_out_whitespace():
    assert sentence_spans("  One.  Two \n") == [(2, 6), (8, 11)]
    assert sentence_spans("") == sentence_spans(" \n\n ") == []


def test_spans_cover_any_text():
    fragments = [
        *".?!…。．\"'”)(:;@=-,\n\r\u2029 \xa0中😀\ud800\0",
        *["a", "I", "The", "Mr", "U.S", "Inc", "1", "://"],
    ]
    generator = random.Random(0)
    for _ in range(20_000):
        text = "".join(generator.choices([*fragments, " ", ". "], k=generator.randint(1, 10)))
        spans, found = sentence_spans(text), sentences(text)
        assert found == [text[start:end] for start, end in spans]
        assert all(sentence and sentence == sentence.strip() for sentence in found)
        assert "".join("".join(found).split()) == "".join(text.split())


@pytest.mark.parametrize("spelling", ["Hptm", "hptm.", "HPTM"])
def test_added_abbreviations(spelling):
    text = "Ask Hptm. Roth, our (Hptm. Roth) Hptm. He knows."
    assert len(sentences(text)) == 4
    found = sentences(text, abbreviations=iter([spelling]))
    assert found == ["Ask Hptm. Roth, our (Hptm. Roth) Hptm.", "He knows."]


@pytest.mark.parametrize("unit", [".", " .", " ", "Mr. ", "://", "a@", "=-", ")", "a.b", "a\n"])
def test_long_repetitions_stay_one_sentence(unit):
    text = "so " + unit * 50_000 + " on"
    assert sentences(text) == [text]


@pytest.mark.parametrize(
    ("text", "abbreviations", "error", "message"),
    [
        (b"a", (), TypeError, "must be a str, not bytes"),
        ("a", "approx", TypeError, r"such as \['approx'\]"),
        ("a", [1], TypeError, "must be a str, not int"),
        ("a", ["op. cit."], ValueError, "must be one word"),
    ],
)
def test_bad_arguments_are_named(text, abbreviations, error, message):
    with pytest.raises(error, match=message):
        sentences(text, abbreviations=abbreviations)

"""Random pipelines beside tokenizers. This is the main check of the proof of where to cut."""

import pytest
import tokenizers
from hypothesis import given, reject, settings

import ctok
from ctok.formats.tokenizer_json import parse
from random_pipelines import build, recipes


def unless_it_panics(function, *arguments):
    try:
        return function(*arguments)
    except BaseException as error:
        if type(error).__name__ == "PanicException":
            reject()
        raise


def reference_ids(reference, text):
    """Return None for a text that needs an unknown token where the model has none."""
    try:
        return reference.encode(text).ids
    except Exception as error:
        assert "unk" in str(error).lower()
        return None


def compare(recipe):
    file, texts = unless_it_panics(build, recipe)
    reference = unless_it_panics(tokenizers.Tokenizer.from_str, file)
    normalize = reference.normalizer.normalize_str
    spellings = [normalize(t["content"]) for t in recipe["added_tokens"] if t["normalized"]]
    if "" in spellings or len(set(spellings)) < len(spellings):
        reject()  # ctok refuses the first, and for the second tokenizers has no fixed answer
    tok = ctok.Tokenizer.from_spec(parse(file.encode()))
    expected = {text: unless_it_panics(reference_ids, reference, text) for text in texts}
    for text, ids in expected.items():
        if ids is not None:
            same = tok.encode(text) == ids  # pytest would take long to compare them again
            assert same, (text[-60:], tok.encode(text)[-30:], ids[-30:])
        elif recipe["model"]["type"] != "Unigram":  # which there also fails on paths not taken
            with pytest.raises(ValueError, match="not in the vocabulary"):
                tok.encode(text)

    # A cold cache again, and enough text for threads to share it and to divide the long rows.
    tok = ctok.Tokenizer.from_spec(tok.spec)
    texts = [text for text in texts if expected[text] is not None] * 3
    for text, ids in zip(texts, tok.encode_batch(texts, threads=2).tolist(), strict=True):
        same = ids == expected[text]
        assert same, (text[-60:], ids[-30:], expected[text][-30:])


@settings(max_examples=250)
@given(recipes)
def test_ids_equal_tokenizers(recipe):
    compare(recipe)

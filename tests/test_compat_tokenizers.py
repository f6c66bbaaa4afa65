import itertools
import pickle

import pytest
import tokenizers as original

from ctok.compat import tokenizers
from support import BERT, GPT2, MINILM, PROSE, ROBERTA, T5, hub_file

FIELDS = [
    *("ids", "tokens", "offsets", "word_ids", "sequence_ids", "type_ids"),
    *("attention_mask", "special_tokens_mask", "n_sequences"),
]
TEXTS = [PROSE[0], "The cat sat.", "Hello, wide world", ""]
PAIRS = [(TEXTS[0], TEXTS[1]), (TEXTS[1], TEXTS[2])]


def both(model):
    return [side.Tokenizer.from_file(hub_file(model)) for side in (tokenizers, original)]


def described(encoding):
    windows = [(window.ids, window.offsets) for window in encoding.overflowing]
    return {name: getattr(encoding, name) for name in FIELDS}, len(encoding), windows


def assert_same_rows(ours, theirs, samples, **options):
    found, expected = (side.encode_batch(samples, **options) for side in (ours, theirs))
    assert list(map(described, found)) == list(map(described, expected))


@pytest.mark.parametrize("model", [BERT, GPT2, ROBERTA, T5, MINILM])
def test_encoding_and_decoding_by_the_files_settings(model):
    ours, theirs = both(model)
    assert (ours.truncation, ours.padding) == (theirs.truncation, theirs.padding)
    assert_same_rows(ours, theirs, TEXTS[1:])
    assert_same_rows(ours, theirs, PAIRS[1:], add_special_tokens=False)
    assert_same_rows(ours, theirs, [text.split() for text in TEXTS[1:3]], is_pretokenized=True)
    assert described(ours.encode(*PAIRS[1])) == described(theirs.encode(*PAIRS[1]))
    assert ours.encode("a word").char_to_word(3) == theirs.encode("a word").char_to_word(3)
    assert ours.encode_batch([]) == []
    texts = [*PROSE, "a <mask> b"]
    found, expected = (
        [(row.ids, row.tokens) for row in s.encode_batch(texts)] for s in (ours, theirs)
    )
    assert found == expected
    rows = [ids for ids, _ in expected]
    rows.append([200, 10**6, 300])
    assert ours.decode_batch(rows) == theirs.decode_batch(rows)
    assert ours.decode(rows[0], skip_special_tokens=False) == theirs.decode(rows[0], False)
    for is_pair in (False, True):
        assert ours.num_special_tokens_to_add(is_pair) == theirs.num_special_tokens_to_add(is_pair)


def test_truncation_and_padding():
    sides = both(BERT)
    truncations = [None, {"max_length": 12}, {"max_length": 16, "stride": 2, "direction": "left"}]
    paddings = [None, {}, {"length": 20, "pad_type_id": 1}, {"length": 8}]
    paddings.append({"pad_to_multiple_of": 7, "direction": "left"})
    for truncation, padding in itertools.product(truncations, paddings):
        for side in sides:
            side.no_truncation() if truncation is None else side.enable_truncation(**truncation)
            side.no_padding() if padding is None else side.enable_padding(**padding)
        assert len({repr(sorted((side.padding or {}).items())) for side in sides}) == 1
        assert sides[0].truncation == sides[1].truncation
        assert_same_rows(*sides, TEXTS)
        assert_same_rows(*sides, PAIRS)


def test_an_encoding_is_that_of_its_call_whatever_changes_later():
    ours, theirs = both(BERT)
    words = PROSE[0].split()
    for side in (ours, theirs):
        side.enable_truncation(10)
    found, expected = (side.encode(words, is_pretokenized=True) for side in (ours, theirs))
    words.clear()
    ours.no_truncation()
    assert described(found) == described(pickle.loads(pickle.dumps(found))) == described(expected)


def test_added_tokens_and_the_vocabulary():
    ours, theirs = both(GPT2)
    results = [
        [
            side.add_tokens(["unicorn", library.AddedToken("cat", single_word=True), "unicorn"]),
            side.add_tokens(["unicorn"]),
            side.add_special_tokens(["<|end|>", "the"]),
            side.encode("the unicorn cats cat<|end|>").ids,
            [side.get_vocab_size(added) for added in (False, True)],
            [side.get_vocab(added) for added in (False, True)],
            [side.token_to_id("unicorn"), side.token_to_id("no such token")],
            [side.id_to_token(50258), side.id_to_token(10**6)],
            {
                i: (str(t), t.special, t.normalized)
                for i, t in side.get_added_tokens_decoder().items()
            },
        ]
        for side, library in ((ours, tokenizers), (theirs, original))
    ]
    assert results[0] == results[1]
    ours.encode_special_tokens = theirs.encode_special_tokens = True
    assert ours.encode("a<|end|>").ids == theirs.encode("a<|end|>").ids


def test_saving_and_pickling_keep_the_settings(tmp_path):
    ours = tokenizers.Tokenizer.from_pretrained(BERT)
    ours.enable_truncation(8)
    ours.enable_padding(length=10)
    ours.save(tmp_path / "saved")
    theirs = original.Tokenizer.from_file(str(tmp_path / "saved"))
    assert len(theirs.encode(PROSE[0])) == 10
    for copy in (pickle.loads(pickle.dumps(ours)), tokenizers.Tokenizer.from_str(ours.to_str())):
        assert_same_rows(copy, theirs, TEXTS)


def test_what_is_left_out_says_where_to_go():
    with pytest.raises(TypeError, match=r"ctok\.Tokenizer"):
        tokenizers.Tokenizer(original.models.BPE())
    ours, _ = both(BERT)
    with pytest.raises(TypeError, match="encode_batch"):
        ours.encode(["a", "b"])
    with pytest.raises(AttributeError):
        ours.normalizer = None

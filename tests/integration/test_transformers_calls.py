"""Each accelerated call against the stock one."""

import copy
import json
import pickle
import random
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import tokenizers
import torch
import transformers
from both_tokenizers import SENTENCES, both, encodings_of, fresh, plain

import ctok
from support import BERT, GPT2, MODERNBERT, ROBERTA, SMOLLM, T5, XLMR, random_texts

pytestmark = pytest.mark.transformers

WHISPER = "openai/whisper-tiny"
every_model = pytest.mark.parametrize(
    "model", [BERT, GPT2, T5, ROBERTA, SMOLLM, MODERNBERT, XLMR, WHISPER]
)
WORDS = [sentence.split() for sentence in SENTENCES]
INPUTS = [
    {"text": SENTENCES},
    {"text": (*SENTENCES[-2:], "")},
    {"text": SENTENCES[0]},
    {"text": SENTENCES[0], "text_pair": SENTENCES[1]},
    {"text": SENTENCES[0], "text_pair": ""},
    {"text": SENTENCES, "text_pair": SENTENCES[::-1]},
    {"text": [(SENTENCES[-2], SENTENCES[0]), [SENTENCES[-1], ""]]},
    {"text": WORDS, "is_split_into_words": True},
    {"text": WORDS[0], "text_pair": WORDS[1], "is_split_into_words": True},
    {"text": SENTENCES[:2], "text_target": SENTENCES[-2:]},
]
CALL_OPTIONS = {
    "padding": [False, True, "max_length"],
    "truncation": [None, False, True, "only_first", "only_second"],
    "max_length": [None, 16, 40],
    "stride": [0, 0, 2],
    "add_special_tokens": [True, False],
    "pad_to_multiple_of": [None, 8],
    "padding_side": [None, "left"],
    "return_tensors": [None, None, "pt", "np"],
    "return_token_type_ids": [None, True, False],
    "return_attention_mask": [None, True, False],
    "return_overflowing_tokens": [False, True],
    "return_special_tokens_mask": [False, True],
    "return_offsets_mapping": [False, True],
    "return_length": [False, True],
}
PAD_OPTIONS = {
    name: CALL_OPTIONS[name]
    for name in ("max_length", "pad_to_multiple_of", "padding_side", "return_attention_mask")
} | {"padding": [True, True, "max_length", False], "return_tensors": [None, "pt", "np"]}


def drawn(choices, count):
    generator = random.Random(0)
    return [{key: generator.choice(each) for key, each in choices.items()} for _ in range(count)]


def assert_same_output(stock, fast, *arguments, **options):
    expected, found = stock(*arguments, **options), fast(*arguments, **options)
    with_types = "token_type_ids" in expected or not options.get("return_overflowing_tokens")
    assert plain(found) == plain(expected), options
    assert encodings_of(found, with_types) == encodings_of(expected, with_types), options
    assert found.n_sequences == expected.n_sequences


@every_model
@pytest.mark.filterwarnings("ignore:`max_length` is ignored")
def test_combinations_of_options(model):
    stock, fast = both(model)
    compared = 0
    for options in drawn(CALL_OPTIONS | {"input": INPUTS}, 300):
        options |= options.pop("input")
        if options["padding"] == "max_length":
            options["max_length"] = options["max_length"] or 128
        if options["return_overflowing_tokens"] and model != BERT:
            options["return_token_type_ids"] = None  # a fallback, which has its own test
        try:
            stock(**options)
        except Exception:  # tokenizers raises nothing more specific
            with pytest.raises(ValueError, match=r"truncat|tensor|stride"):
                fast(**options)
        except BaseException as error:  # It panics over windows that nobody asked for.
            assert "`stride` must be" in str(error)
        else:
            assert_same_output(stock, fast, **options)
            compared += 1
    assert compared > 150


@every_model
def test_tricky_texts(model):
    stock, fast = both(model)
    texts = random_texts(200)
    expected, found = stock(texts), fast(texts)
    assert plain(found) == plain(expected)
    for output in (found, pickle.loads(pickle.dumps(found))):
        for row, text in enumerate(texts):
            assert output.tokens(row) == expected.tokens(row), text
            assert output.word_ids(row) == expected.word_ids(row), text
    for text in texts:
        assert fast.encode(text, max_length=9) == stock.encode(text, max_length=9)
        assert fast.tokenize(text) == stock.tokenize(text)
    assert fast.tokenize("a b", "c", True) == stock.tokenize("a b", "c", True)


@pytest.mark.parametrize("model", [GPT2, T5])
def test_split_special_tokens(model):
    stock, fast = fresh(model, strict=False)
    assert_same_output(stock, fast, SENTENCES, split_special_tokens=True)
    assert not fast.ctok_fallbacks
    assert_same_output(stock, fast, f"a {stock.eos_token}", split_special_tokens=True)


def test_offsets_and_type_ids_keep_the_flaws_of_stock():
    stock, fast = both(ROBERTA, add_prefix_space=True)
    assert_same_output(stock, fast, WORDS, is_split_into_words=True, return_offsets_mapping=True)
    windows = {"max_length": 16, "return_overflowing_tokens": True, "return_token_type_ids": True}
    assert_same_output(stock, ctok.accelerate(stock), "Who?", SENTENCES[0], **windows)


def test_the_sides_of_the_tokenizer():
    stock, fast = fresh(BERT)
    for tokenizer in (stock, fast):
        tokenizer.padding_side = tokenizer.truncation_side = "left"
    assert_same_output(stock, fast, SENTENCES, padding=True, truncation=True, max_length=20)


@pytest.mark.parametrize("model", [BERT, ROBERTA])
def test_look_ups(model):
    outputs = [tokenizer(SENTENCES[:2], SENTENCES[-2:], padding=True) for tokenizer in both(model)]
    expected, found = (
        [
            *(output.token_to_chars(1, i) for i in range(30)),
            *(output.token_to_word(1, i) for i in range(30)),
            *(output.token_to_sequence(1, i) for i in range(30)),
            *(
                look_up(1, i, sequence)
                for look_up in (output.char_to_token, output.char_to_word, output.word_to_tokens)
                for i in range(70)
                for sequence in (0, 1)
            ),
            output.word_to_chars(1, 2, 1),
            output[-1].tokens,
            [row.ids for row in output[:1]],
        ]
        for output in outputs
    )
    assert found == expected


@pytest.mark.parametrize("model", [BERT, GPT2])
@pytest.mark.filterwarnings("ignore:`max_length` is ignored")
def test_pad(model):
    stock, fast = fresh(model, strict=False)
    columns = dict(stock(SENTENCES, return_special_tokens_mask=True, max_length=16))
    rows = [{key: columns[key][i] for key in columns} for i in range(len(SENTENCES))]
    inputs = [
        columns,
        rows,
        [row | {"label": 1, "weight": 0.5} for row in rows],
        [{"input_ids": row["input_ids"]} for row in rows],
        [{key: torch.tensor(value) for key, value in row.items()} for row in rows],
        [{key: np.array(value) for key, value in row.items()} for row in rows],
        rows[-2],
    ]
    compared = 0
    for options in drawn(PAD_OPTIONS | {"encoded_inputs": inputs}, 400):
        try:
            expected = stock.pad(**copy.deepcopy(options))
        except ValueError:
            with pytest.raises(ValueError, match="tensor"):
                fast.pad(**copy.deepcopy(options))
        else:
            assert plain(fast.pad(**copy.deepcopy(options))) == plain(expected), options
            compared += 1
    assert compared > 200
    assert not fast.ctok_fallbacks
    too_short = {"padding": "max_length", "max_length": 10}
    assert plain(fast.pad(rows, **too_short)) == plain(stock.pad(rows, **too_short))


@every_model
@pytest.mark.parametrize("skip", [False, True])
@pytest.mark.parametrize("clean_up", [None, False, True])
def test_decoding(model, skip, clean_up):
    stock, fast = both(model)
    options = {"skip_special_tokens": skip, "clean_up_tokenization_spaces": clean_up}
    texts = [*SENTENCES, "do n't , it 's ' so ' !", *random_texts(30)]
    tensor = stock(texts, padding=True, return_tensors="pt")["input_ids"]
    single_ids = () if model == WHISPER else (5, tensor[1, 2])
    for rows in (tensor, tensor.numpy(), tensor.tolist(), list(tensor), [[], [5]], []):
        assert fast.batch_decode(rows, **options) == stock.batch_decode(rows, **options)
    for ids in (tensor, tensor[0], tensor[2].int(), tensor[3, 3:9].tolist(), [], *single_ids):
        assert fast.decode(ids, **options) == stock.decode(ids, **options)
    assert fast.batch_decode(tensor[0], **options) == stock.batch_decode(tensor[0], **options)


def test_decoding_is_stock_where_ctok_differs():
    stock, fast = fresh(GPT2, strict=False)
    assert fast.decode([15496, 10**6]) == stock.decode([15496, 10**6]) == "Hello"
    with pytest.raises(OverflowError):
        fast.batch_decode(torch.tensor([[15496, -100]]))
    for tokenizer in (stock, fast):
        tokenizer.add_tokens(["Göteborg"])
    assert fast.decode([50257]) == stock.decode([50257])

    vocab = {"<unk>": 0, "<0xC3>": 1, "<0xA9>": 2, "<0xE2>": 3, "x": 4}
    backend = tokenizers.Tokenizer(tokenizers.models.BPE(vocab, [], byte_fallback=True))
    backend.decoder = tokenizers.decoders.ByteFallback()
    stock = transformers.TokenizersBackend(tokenizer_object=backend)
    rows = [[1, 2, 3, 4], [1, 2]]
    assert ctok.accelerate(stock).batch_decode(rows) == stock.batch_decode(rows)


def test_it_is_the_same_class_and_leaves_the_original_alone(tmp_path):
    stock, fast = fresh(T5)
    assert isinstance(fast, type(stock))
    assert repr(fast) == repr(stock)
    assert type(ctok.accelerate(fast)) is type(fast)
    for name, tokenizer in {"stock": stock, "fast": fast}.items():
        tokenizer.save_pretrained(tmp_path / name)
    for path in (tmp_path / "stock").iterdir():
        assert json.loads((tmp_path / "fast" / path.name).read_bytes()) == json.loads(
            path.read_bytes()
        )
    reloaded = type(fast).from_pretrained(tmp_path / "fast")
    assert_same_output(type(stock).from_pretrained(tmp_path / "stock"), reloaded, SENTENCES)
    fast.add_tokens(["zyzzyva"])
    assert len(fast) == len(stock) + 1


@pytest.mark.parametrize("model", [BERT, GPT2])
@pytest.mark.parametrize("tensors", [None, "pt", "np"])
def test_outputs_pickle_with_their_encodings(model, tensors):
    expected, found = (
        tokenizer(SENTENCES, padding=True, return_tensors=tensors) for tokenizer in both(model)
    )
    data = pickle.dumps(found)
    assert len(data) < len(pickle.dumps(expected))
    for restored in (pickle.loads(data), copy.copy(found), copy.deepcopy(found)):
        assert plain(restored) == plain(expected)
        assert encodings_of(restored) == encodings_of(expected)


def test_encodings_are_those_of_the_call_whatever_changes_later():
    stock, fast = fresh(BERT)
    words = copy.deepcopy(WORDS)
    expected, found = (tokenizer(words, is_split_into_words=True) for tokenizer in (stock, fast))
    words[0].clear()
    words.pop()
    fast.add_tokens(["unicorn"])
    assert encodings_of(found) == encodings_of(expected)


def test_the_tokenizer_pickles_no_larger_than_stock():
    stock, fast = fresh(GPT2)
    fast(SENTENCES)
    data = pickle.dumps(fast)
    assert len(data) < len(pickle.dumps(stock)) + 200
    assert type(pickle.loads(data)) is type(fast)
    assert_same_output(stock, pickle.loads(data), SENTENCES)


def set_on_backend(name, value):
    return lambda tokenizer: setattr(tokenizer._tokenizer, name, value)


CHANGES = {
    "add_tokens": lambda tokenizer: tokenizer.add_tokens(["unicorn", "somewh"]),
    "a word made special": lambda tokenizer: tokenizer.add_tokens(["at"], special_tokens=True),
    "backend tokens": lambda tokenizer: tokenizer._tokenizer.add_tokens(["a uni"]),
    "backend flags": lambda tokenizer: tokenizer.backend_tokenizer.add_special_tokens(["at"]),
    "pad token": lambda tokenizer: setattr(tokenizer, "pad_token", "."),
    "normalizer": set_on_backend("normalizer", tokenizers.normalizers.Replace("a", "o")),
    "pre_tokenizer": set_on_backend("pre_tokenizer", tokenizers.pre_tokenizers.Digits()),
    "decoder": set_on_backend("decoder", tokenizers.decoders.Fuse()),
    "template": set_on_backend(
        "post_processor", tokenizers.processors.BertProcessing(("a", 7), ("b", 8))
    ),
}


@pytest.mark.parametrize("model", [BERT, T5])
@pytest.mark.parametrize("change", CHANGES)
def test_it_follows_changes(model, change):
    def results(tokenizer):
        rows = tokenizer(SENTENCES, padding=True)["input_ids"]
        return rows, tokenizer.batch_decode(rows)

    stock, fast = fresh(model)
    before = results(fast)
    CHANGES[change](stock)
    CHANGES[change](fast)
    assert results(fast) == results(stock) != before


def test_it_follows_attributes_changed_in_place():
    stock, fast = fresh(BERT)
    for part, name, value in (
        ("model", "max_input_chars_per_word", 4),
        ("normalizer", "lowercase", False),
    ):
        before = fast.encode(SENTENCES[0])
        for tokenizer in (stock, fast):
            setattr(getattr(tokenizer._tokenizer, part), name, value)
        assert fast.encode(SENTENCES[0]) == stock.encode(SENTENCES[0]) != before


def test_it_follows_templates_that_the_class_swaps():
    stock, fast = fresh(WHISPER)
    for tokenizer in (stock, fast):
        tokenizer("Hello")
        tokenizer.set_prefix_tokens(language="german", task="translate")
    assert_same_output(stock, fast, SENTENCES)

    stock = transformers.NllbTokenizer(src_lang="eng_Latn", tgt_lang="deu_Latn")
    assert_same_output(stock, ctok.accelerate(stock, strict=True), "a", text_target="b")


def test_threads_keep_their_own_options():
    _, fast = both(BERT)

    def width(length):
        return len(fast(SENTENCES, padding="max_length", truncation=True, max_length=length)[0])

    lengths = [8, 16, 24, 32] * 200
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(width, lengths)) == lengths


def test_a_fallback_gives_the_stock_result_and_is_counted_or_refused():
    stock, fast = fresh(GPT2, strict=False)
    fast(SENTENCES)
    assert not fast.ctok_fallbacks
    assert_same_output(stock, fast, SENTENCES, unheard_of=1)
    fast.backend_tokenizer.model.dropout = 1.0
    assert fast.tokenize("the") == ["t", "h", "e"]
    assert fast.ctok_fallbacks == {"the keyword unheard_of": 1, "BPE dropout": 1}
    with pytest.raises(ValueError, match=r"BPE dropout.*strict=True"):
        ctok.accelerate(fast, strict=True)
    with pytest.raises(ValueError, match=r"unheard_of.*strict=True"):
        both(GPT2)[1]("a", unheard_of=1)


def test_tokenizers_beyond_ctok_stay_stock():
    class Halves:
        def pre_tokenize(self, text):
            text.split(lambda _, piece: [piece[:2], piece[2:]])

    custom, _ = fresh(BERT)
    custom._tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.PreTokenizer.custom(Halves())
    for stock in (custom, transformers.ByT5Tokenizer()):
        with pytest.warns(RuntimeWarning, match="stock speed"):
            fast = ctok.accelerate(stock)
        assert fast.encode("unicorn") == stock.encode("unicorn")
        with pytest.raises(ValueError, match="strict=True"):
            ctok.accelerate(stock, strict=True)
    with pytest.raises(TypeError, match="transformers tokenizer"):
        ctok.accelerate(BERT)


def test_impossible_options_say_what_to_change():
    _, fast = fresh(GPT2)
    with pytest.raises(ValueError, match="lower stride or raise max_length"):
        fast(SENTENCES, truncation=True, max_length=6, stride=6, return_overflowing_tokens=True)
    fast.pad_token = None
    with pytest.raises(ValueError, match="pad_token"):
        fast(SENTENCES, padding=True)
    for wrong in (5, [5], [None]):
        with pytest.raises(ValueError, match="text input must be"):
            fast(wrong)


def test_a_text_too_long_for_the_model_is_warned_of():
    stock, fast = fresh(BERT)
    for tokenizer in (stock, fast):
        tokenizer.deprecation_warnings.clear()
        tokenizer(["a", "a " * 600])
    assert fast.deprecation_warnings == stock.deprecation_warnings != {}


def test_native_calls_give_and_take_real_tensors():
    stock, native = both(BERT)[0], ctok.load(BERT)
    options = {"padding": True, "return_tensors": "pt", "return_offsets_mapping": True}
    expected = stock(SENTENCES, SENTENCES[::-1], **options)
    assert plain(native(SENTENCES, SENTENCES[::-1], **options)) == plain(dict(expected))
    ids = expected["input_ids"]
    texts = stock.batch_decode(ids)
    assert native.decode_batch(ids) == native.decode_batch(list(ids.int())) == texts
    assert native.decode_batch(ids.T.contiguous().T) == texts
    assert native.decode(ids[1]) == native.decode(list(ids[1])) == texts[1]

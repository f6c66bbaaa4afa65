"""Damaged model files of every format must be refused with a ValueError, or else work."""

import contextlib
import json
import math
import pickle
import tempfile
from functools import cache
from pathlib import Path

import harness

import ctok
from formats_cases import added, proto_of, rank_file, tokenizer_json, trained_model
from random_pipelines import PATTERNS

TEXTS = ["", "ab abab<s> b", " é中😀\u0301\0 ▁a  the <x>\n", "ab" * 40 + " a" * 40]
BYTES = [bytes([byte]) for byte in b'\0\1\x7f\x80\xc3\xff\n\r "\\[]{},:-.09e'] + [b"\xff" * 4]
NUMBERS = [-1, 0, 1, 2, 5, 255, 4097, 2**21 - 3, 2**21, 2**24, 2**31, 2**32 - 1, 2**63, 2**64]
VALUES = [
    *NUMBERS,
    None,
    True,
    False,
    0.5,
    1e308,
    "",
    "a",
    " ",
    "é😀",
    "a" * 5000,
    [],
    {},
    *PATTERNS,
]
VOCAB = {token: i for i, token in enumerate(["<s>", "a", "b", "ab", "abab", "##b", "▁", "<0xC3>"])}


def sequence(field, *parts):
    return {"type": "Sequence", field: list(parts)}


def json_file(chance):
    def some(*parts):
        return [{"type": kind, **fields} for kind, fields in chance.sample(parts, 2)]

    slots = [{"Sequence": {"id": name, "type_id": 0}} for name in "AB"]
    start = {"SpecialToken": {"id": "<s>", "type_id": 1}}
    specials = {"<s>": {"id": "<s>", "ids": [0], "tokens": ["<s>"]}}
    replace = "Replace", {"pattern": {"Regex": " +"}, "content": "▁"}
    metaspace = "Metaspace", {"replacement": "▁", "prepend_scheme": "first", "split": False}
    byte_level = "ByteLevel", {"add_prefix_space": True, "trim_offsets": True, "use_regex": True}
    affixes = {"unk_token": "<s>", "continuing_subword_prefix": "##"}
    merges = {"vocab": VOCAB, "merges": [["a", "b"], ["ab", "ab"]], "byte_fallback": True}
    model = some(
        ("BPE", merges | {"unk_token": "<s>", "end_of_word_suffix": None, "ignore_merges": False}),
        ("WordPiece", {"vocab": VOCAB, "max_input_chars_per_word": 100, **affixes}),
        ("WordLevel", {"vocab": VOCAB, "unk_token": "<s>"}),
        ("Unigram", {"vocab": [[token, -1.5] for token in VOCAB], "unk_id": 0}),
    )[0]
    return tokenizer_json(
        model,
        added_tokens=[added("<s>", special=True), added("<x>", 8, normalized=True, lstrip=True)],
        normalizer=sequence(
            "normalizers", *some(replace, ("NFKC", {}), ("Prepend", {"prepend": "▁"}))
        ),
        pre_tokenizer=sequence(
            "pretokenizers",
            *some(metaspace, byte_level, ("FixedLength", {"length": 3}), ("Whitespace", {})),
        ),
        post_processor=some(
            byte_level,
            ("BertProcessing", {"sep": ["a", 1], "cls": ["<s>", 0]}),
            (
                "TemplateProcessing",
                {"single": [start, slots[0]], "pair": [start, *slots], "special_tokens": specials},
            ),
        )[0],
        decoder=sequence(
            "decoders",
            *some(
                *(replace, metaspace, byte_level, ("ByteFallback", {}), ("Fuse", {})),
                ("Strip", {"content": "a", "start": 1, "stop": 1}),
                ("WordPiece", {"prefix": "##", "cleanup": True}),
                ("BPEDecoder", {"suffix": "b"}),
                ("CTC", {"pad_token": "a", "word_delimiter_token": "b", "cleanup": True}),
            ),
        ),
        truncation={"max_length": 9, "stride": 1, "strategy": "LongestFirst", "direction": "Left"},
        padding={
            **{"strategy": "BatchLongest", "direction": "Right", "pad_to_multiple_of": 2},
            **{"pad_id": 0, "pad_type_id": 0, "pad_token": "<s>"},
        },
    )


def places_in(value):
    """Yield every container in a JSON value, with each of its keys."""
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from places_in(value[key])


def damaged_json(text, chance):
    if chance.random() < 0.2:
        return harness.mutated(text.encode(), BYTES, chance)
    root = json.loads(text)
    for _ in range(chance.choice([1, 1, 2])):
        (parent, key), (other, other_key) = chance.choices(list(places_in(root)), k=2)
        alike = [value for value in VALUES if type(value) is type(parent[key])]
        value = chance.choice(chance.choice([alike or VALUES, VALUES, [other[other_key]]]))
        parent[key] = json.loads(json.dumps(value))
    return json.dumps(root).encode()


@cache
def small_model(kind, rules):
    options = {"user_defined_symbols": "<x>", "byte_fallback": kind == "bpe"}
    return trained_model(kind, normalization_rule_name=rules, **options)


def damaged_sentencepiece(chance):
    rules = "nmt_nfkc" if chance.random() < 0.1 else "identity"
    data = small_model(chance.choice(["unigram", "bpe", "char", "word"]), rules)
    if chance.random() < 0.4:
        return harness.mutated(data, BYTES, chance)
    proto = proto_of(data)
    charsmap = bytearray(proto.normalizer_spec.precompiled_charsmap)
    for at in chance.choices(range(len(charsmap)), k=chance.choice([1, 20])) if charsmap else ():
        charsmap[at] ^= 1 << chance.randrange(8)
    proto.normalizer_spec.precompiled_charsmap = bytes(charsmap)
    for piece in chance.choices(proto.pieces, k=chance.choice([1, 2, 20])):
        field, values = chance.choice(
            [
                ("type", [1, 4, 5, 5, chance.randint(1, 6)]),
                ("score", [0, 1e29, -1e29, -1, math.nan, math.inf]),
                ("piece", ["", "ab", "abab", "ba", "\0", "<0xZZ>", piece.piece * 2]),
            ]
        )
        setattr(piece, field, chance.choice(values))
    return proto.SerializeToString()


def damaged_files(chance):
    """Return the files of a folder, and the options that it loads with."""
    pieces = [*BYTES, *(b"%d" % number for number in NUMBERS)]
    config = {"do_lower_case": True, "unk_token": "<s>", "pad_token": "a", "model_max_length": 9}
    config |= {"added_tokens_decoder": {"8": added("<x>", special=True)}, "padding_side": "left"}
    sides = {"tokenizer_config.json": damaged_json(json.dumps(config), chance)}
    match chance.randrange(10):
        case 0:
            ranks = {token.encode(): rank for token, rank in VOCAB.items()}
            options = {"pattern": r"\S+|\s", "special_tokens": {"<x>": chance.choice(NUMBERS)}}
            return {"tokenizer.model": harness.mutated(rank_file(ranks), pieces, chance)}, options
        case 1:
            lines = harness.mutated("\n".join(VOCAB).encode(), pieces, chance)
            return {"vocab.txt": lines, **sides}, {}
        case 2:
            files = {"vocab.json": json.dumps(VOCAB).encode(), "merges.txt": b"a b\nab ab\n"}
            name = chance.choice(list(files))
            return files | sides | {name: harness.mutated(files[name], pieces, chance)}, {}
        case 3 | 4:
            return {"tokenizer.model": damaged_sentencepiece(chance)}, {}
    return {"tokenizer.json": damaged_json(json_file(chance), chance)}, {}


def use(tok):
    some_ids = [i for i in range(min(tok.vocab_size, 400)) if tok.id_to_token(i) is not None]
    calls = [
        lambda: tok.decode_batch(tok.encode_batch(TEXTS)),
        lambda: tok.encode_batch(TEXTS, special="text"),
        lambda: tok.align_batch(TEXTS, TEXTS, truncation=True),
        lambda: tok.sample_batch(TEXTS, seed=0),
        lambda: tok.tokenize(TEXTS[2]),
        lambda: tok.decode(some_ids),
        lambda: list(map(tok.decode_stream().step, some_ids)),
        lambda: pickle.dumps(tok),
    ]
    for call in calls:
        with contextlib.suppress(ValueError):
            call()


def case(chance):
    files, options = damaged_files(chance)
    with tempfile.TemporaryDirectory() as folder:
        for name, data in files.items():
            Path(folder, name).write_bytes(data)
        try:
            tok = ctok.load(folder, **options)
        except (ValueError, FileNotFoundError):  # damage can make it a file of another format
            return 1
    use(tok)
    return 1 + len(TEXTS)


if __name__ == "__main__":
    harness.run(case)

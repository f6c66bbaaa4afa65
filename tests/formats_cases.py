"""Files and texts that the tests of the formats share."""

import base64
import io
import json
import random
from functools import cache
from pathlib import Path

import sentencepiece
import tiktoken
import tokenizers
from sentencepiece import sentencepiece_model_pb2

from ctok.spec.part import BYTE_ALPHABET
from support import GPT2, hub_file

_FRAGMENTS = [
    *("the", "of", "and", "a", "in", "is", "that", "with", "token", "word", "piece", "merge"),
    *("The", "DON'T", "it's", "we'll", "naïve", "Straße", "e\u0301\u0302", "ｶﾞ", "²", "ﬁ", "한글"),
    *(
        "日本語",
        "привет",
        "🙂",
        "12345",
        "3.14",
        "-------",
        "...........",
        "aaa",
        "<x>",
        "▁",
        "\x01",
    ),
    *(" ", "  ", "\n", " \n ", "\n\n", "\t", "\r\n", "\u00a0", ",", "?!"),
]


def texts(count=300, longest=12, seed=0):
    rng = random.Random(seed)
    return ["", " "] + [
        "".join(
            rng.choice(["", " ", " "]) + rng.choice(_FRAGMENTS)
            for _ in range(rng.randint(1, longest))
        )
        for _ in range(count)
    ]


def hub_bytes(*file):
    return Path(hub_file(*file)).read_bytes()


def reference_ids(path, samples, **options):
    """Return what tokenizers gives, by a file that has no padding or truncation."""
    reference = tokenizers.Tokenizer.from_file(str(path))
    return [reference.encode(text, **options).ids for text in samples]


@cache
def gpt2_ranks(count=50256):
    byte_of = {character: byte for byte, character in enumerate(BYTE_ALPHABET)}
    vocab = json.loads(hub_bytes(GPT2, "vocab.json"))
    return {bytes(map(byte_of.get, token)): rank for token, rank in vocab.items() if rank < count}


def rank_file(ranks):
    return b"".join(b"%b %d\n" % (base64.b64encode(token), rank) for token, rank in ranks.items())


def ranks_in(path):
    lines = map(bytes.split, path.read_bytes().splitlines())
    return {base64.b64decode(token): int(rank) for token, rank in lines}


def encoding(ranks, pattern, special_tokens=None):
    return tiktoken.Encoding(
        "test", pat_str=pattern, mergeable_ranks=ranks, special_tokens=special_tokens or {}
    )


@cache
def trained_model(model_type, **options):
    """Return the bytes of a small model that sentencepiece trains."""
    output = io.BytesIO()
    options.setdefault("normalization_rule_name", "identity")
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=(text for text in texts(400, seed=1) if text.isprintable()),
        model_writer=output,
        model_type=model_type,
        vocab_size=400 if options.get("byte_fallback") else 140,
        hard_vocab_limit=False,
        num_threads=1,
        minloglevel=2,
        **options,
    )
    return output.getvalue()


def proto_of(data):
    return sentencepiece_model_pb2.ModelProto.FromString(data)


def processor(data):
    return sentencepiece.SentencePieceProcessor(model_proto=data)


def tokenizer_json(model, **fields):
    return json.dumps({"version": "1.0", "added_tokens": [], "model": model, **fields})


def added(content, token_id=0, **flags):
    names = "single_word", "lstrip", "rstrip", "normalized", "special"
    return {"id": token_id, "content": content, **dict.fromkeys(names, False), **flags}

"""Ids and decoded text must equal those of tokenizers, sentencepiece and tiktoken."""

from functools import cache

import harness

import ctok
import formats_cases
import support
from ctok.formats import openai, sentencepiece_model
from ctok_core.engine.cutter import instruction_sets, use_instruction_set
from random_pipelines import recipes
from test_random_pipelines import compare


def with_tokenizers(model):
    theirs = support.reference(model)
    return (
        support.load(model),
        lambda text: theirs.encode(text).ids,
        lambda ids: theirs.decode(ids, skip_special_tokens=False),
    )


def with_sentencepiece(kind):
    if kind == "real":
        data = formats_cases.hub_bytes(support.T5, "spiece.model")
    else:
        data = formats_cases.trained_model(kind, byte_fallback=True, user_defined_symbols="<s,he")
    theirs = formats_cases.processor(data)
    return ctok.Tokenizer.from_spec(sentencepiece_model.parse(data)), theirs.encode, theirs.decode


def with_tiktoken(name):
    ranks, pattern = formats_cases.gpt2_ranks(20_000), openai.ENCODINGS[name].pattern
    spec = openai.parse_rank_file(formats_cases.rank_file(ranks), pattern, None)
    theirs = formats_cases.encoding(ranks, pattern)
    return ctok.Tokenizer.from_spec(spec), theirs.encode_ordinary, theirs.decode


MODELS = [
    *((with_tokenizers, model) for model in (support.ROBERTA, support.MODERNBERT)),
    *((with_tokenizers, model) for model in (support.SMOLLM, support.BERT, support.T5)),
    *((with_sentencepiece, kind) for kind in ("real", "unigram", "bpe", "char", "word")),
    *((with_tiktoken, name) for name in ("cl100k_base", "o200k_base")),
]


@cache
def opened(opener, name):
    return opener(name)


def case(chance):
    use_instruction_set(chance.choice(instruction_sets()))
    if chance.random() < 0.3:
        return harness.for_examples(recipes, compare, 12, chance)
    tok, encode, decode = opened(*chance.choice(MODELS))
    texts = support.random_texts(100, chance.random())
    texts.append("".join(text * chance.choice([1, 1, 30]) for text in texts))
    rows = tok.encode_batch(texts * 4, threads=3).tolist()[-len(texts) :]
    for text, row in zip(texts, rows, strict=True):
        assert row == tok.encode(text) == tok.align(text).ids == encode(text), (tok, text[:300])
        ids = chance.choices(range(tok.vocab_size), k=6)
        assert tok.decode(row) == decode(row) and tok.decode(ids) == decode(ids), (tok, ids, row)
    return len(texts)


if __name__ == "__main__":
    harness.run(case)

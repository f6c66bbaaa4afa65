"""Whole workflows, each run with the stock tokenizer and with the accelerated one."""

import pickle
import subprocess
import sys
from functools import partial

import datasets
import pytest
import torch
import transformers
from both_tokenizers import SENTENCES, both, plain
from datasets.fingerprint import Hasher
from sentence_transformers import SentenceTransformer
from tokenizers.decoders import DecodeStream
from torch.utils.data import DataLoader

import ctok
from support import BERT, GPT2, MINILM, ROBERTA, SMOLLM, T5, real_texts

pytestmark = pytest.mark.transformers

CHAT = [
    {"role": "user", "content": "Où est l'été? 😀"},
    {"role": "assistant", "content": "Über den Wolken, 日本."},
    {"role": "user", "content": "Thanks"},
    {"role": "assistant", "content": "You're welcome."},
]
MASKED_TEMPLATE = (
    "{% for turn in messages %}<|im_start|>{{ turn.role }}\n"
    "{% if turn.role == 'assistant' %}{% generation %}{{ turn.content }}<|im_end|>"
    "{% endgeneration %}{% else %}{{ turn.content }}<|im_end|>{% endif %}\n{% endfor %}"
)


def assert_same(work, model, **options):
    stock, fast = both(model, **options)
    expected = work(stock)
    assert work(fast) == expected
    return expected


@pytest.mark.parametrize("masked", [False, True], ids=["padding collator", "MLM collator"])
def test_trainer_steps(masked, tmp_path):
    def losses(tokenizer):
        transformers.set_seed(0)
        config = transformers.BertConfig(
            hidden_size=16, num_hidden_layers=1, num_attention_heads=2, intermediate_size=16
        )
        data = datasets.Dataset.from_dict({"text": SENTENCES}).map(
            lambda batch: tokenizer(batch["text"], truncation=True, max_length=24), batched=True
        )
        if masked:
            model = transformers.BertForMaskedLM(config)
            collator = transformers.DataCollatorForLanguageModeling(tokenizer, mlm_probability=0.3)
        else:
            model, collator = transformers.BertForSequenceClassification(config), None
            data = data.add_column("label", [row % 2 for row in range(len(data))])
        arguments = transformers.TrainingArguments(
            tmp_path,
            max_steps=3,
            save_steps=3,
            logging_steps=1,
            per_device_train_batch_size=4,
            use_cpu=True,
        )
        trainer = transformers.Trainer(model, arguments, collator, data, processing_class=tokenizer)
        trainer.train()
        saved = transformers.AutoTokenizer.from_pretrained(tmp_path / "checkpoint-3")
        history = [step["loss"] for step in trainer.state.log_history if "loss" in step]
        return history, type(saved), plain(saved(SENTENCES))

    assert len(assert_same(losses, BERT)[0]) == 3


@pytest.mark.parametrize("model", [BERT, GPT2])
def test_datasets_map_in_two_processes(model):
    data = datasets.Dataset.from_dict({"text": SENTENCES * 8})

    def mapped(tokenizer):
        def tokenize(batch):
            return tokenizer(batch["text"], truncation=True, max_length=32)

        return data.map(tokenize, batched=True, num_proc=2).to_dict()

    assert len(assert_same(mapped, model)["input_ids"]) == len(data)


def test_the_fingerprint_follows_the_tokenizer_and_not_its_use():
    fast = ctok.accelerate(transformers.AutoTokenizer.from_pretrained(BERT))
    before = Hasher.hash(fast)
    fast(SENTENCES, padding=True, truncation=True, max_length=9).word_ids(0)
    fast.decode([10**6])
    pickle.dumps(fast)
    assert Hasher.hash(fast) == before
    script = (
        "import ctok, transformers, datasets.fingerprint as f\n"
        f"stock = transformers.AutoTokenizer.from_pretrained({BERT!r})\n"
        "print(f.Hasher.hash(ctok.accelerate(stock)))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == before
    fast.add_tokens(["zyzzyva"])
    assert Hasher.hash(fast) != before


@pytest.mark.parametrize(("method", "repeats"), [("fork", 8), ("spawn", 1)])
def test_data_loader_workers(method, repeats):
    stock, fast = both(BERT)
    texts = real_texts() * repeats  # enough for parent and forked worker both to use threads
    options = {"padding": True, "return_tensors": "pt", "truncation": method == "spawn"}
    options["return_token_type_ids"] = options["return_attention_mask"] = method == "spawn"
    fast(texts, **options)
    (batch,) = DataLoader(
        texts,
        batch_size=len(texts),
        collate_fn=partial(fast, **options),
        num_workers=1,
        multiprocessing_context=method,
        timeout=120,
    )
    expected = stock(texts, **options)
    assert plain(batch) == plain(expected)
    assert (batch.word_ids(1), batch.tokens(2)) == (expected.word_ids(1), expected.tokens(2))


@pytest.mark.parametrize(("model", "options"), [(BERT, {}), (ROBERTA, {"add_prefix_space": True})])
def test_ner_label_alignment(model, options):
    sentences = [sentence.split() for sentence in SENTENCES]

    def batch(tokenizer):
        encoded = tokenizer(sentences, is_split_into_words=True, truncation=True, max_length=40)
        features = [
            {key: rows[row] for key, rows in encoded.items()}
            | {"labels": [-100 if word is None else word % 5 for word in encoded.word_ids(row)]}
            for row in range(len(sentences))
        ]
        return plain(transformers.DataCollatorForTokenClassification(tokenizer)(features))

    assert_same(batch, model, **options)


def test_the_ner_pipeline():
    torch.manual_seed(0)
    model = transformers.AutoModelForTokenClassification.from_pretrained(MINILM, num_labels=3)

    def entities(tokenizer):
        tagger = transformers.pipeline(
            "token-classification", model, tokenizer=tokenizer, aggregation_strategy="first"
        )
        return tagger(SENTENCES[:2])

    assert all(assert_same(entities, MINILM))


@pytest.mark.parametrize("model", [BERT, ROBERTA])
def test_question_answering_windows(model):
    context = " ".join(SENTENCES)
    answer = context.index("Wolken")

    def windows(tokenizer):
        encoded = tokenizer(
            ["Where are they?", "Who sat?"],
            [context, context[:150]],
            truncation="only_second",
            max_length=48,
            stride=12,
            padding="max_length",
            return_overflowing_tokens=True,
            return_offsets_mapping=True,
        )
        rows = range(len(encoded["input_ids"]))
        starts = [encoded.char_to_token(row, answer, sequence_index=1) for row in rows]
        return starts, [encoded.sequence_ids(row) for row in rows], plain(encoded)

    starts = assert_same(windows, model)[0]
    assert None in starts
    assert any(starts)


@pytest.mark.parametrize("tensors", [None, "pt"])
def test_chat_templates_with_assistant_masks(tensors):
    def encoded(tokenizer):
        masked = tokenizer.apply_chat_template(
            [CHAT, CHAT[:2]],
            chat_template=MASKED_TEMPLATE,
            return_assistant_tokens_mask=True,
            padding=True,
            return_tensors=tensors,
        )
        assert 0 < sum(masked["assistant_masks"][0]) < len(masked["input_ids"][0])
        return plain(masked), plain(tokenizer.apply_chat_template(CHAT, add_generation_prompt=True))

    assert_same(encoded, SMOLLM)


@pytest.mark.parametrize("name", [GPT2, T5])
def test_streamed_generation(name):
    kind = transformers.AutoModelForCausalLM if name == GPT2 else transformers.AutoModelForSeq2SeqLM
    model = kind.from_pretrained(name)

    def generated(tokenizer):
        prompt = tokenizer("translate English to German: Good morning.", return_tensors="pt")
        streamer = transformers.TextIteratorStreamer(tokenizer, skip_special_tokens=True)
        ids = model.generate(**prompt.to("cpu"), streamer=streamer, max_new_tokens=8)
        stream = DecodeStream(skip_special_tokens=True)
        steps = [stream.step(tokenizer.backend_tokenizer, token) for token in ids[0].tolist()]
        return tokenizer.batch_decode(ids), tokenizer.decode(ids[0]), list(streamer), steps

    assert len(assert_same(generated, name)[2]) > 2


def test_sentence_transformer():
    model = SentenceTransformer(MINILM, device="cpu")
    expected = model.encode(SENTENCES)
    fast = ctok.accelerate(model.tokenizer, strict=True)
    model[0].processor = fast
    assert model.tokenizer is fast
    assert (model.encode(SENTENCES) == expected).all()

"""Finding a model, telling its format, and the text formats as people save them."""

import codecs
import hashlib
import http.server
import json
import shutil
import subprocess
import sys
import threading

import huggingface_hub
import pytest
from msgspec.structs import replace
from tiktoken import load as tiktoken_load
from tiktoken_ext import openai_public

from ctok import formats
from ctok.formats import files, openai, sentencepiece_model
from ctok.formats.conversion.comparing import differences
from ctok.spec import Padding, Truncation, models
from formats_cases import gpt2_ranks, hub_bytes, proto_of, rank_file, trained_model
from support import BERT, GPT2, T5, hub_file

VOCAB_TXT = "[PAD]\n[UNK]\n[CLS]\n[SEP]\nhello\n##s\n"
SMALL_FILES = {
    "vocab.txt": VOCAB_TXT,
    "vocab.json": '{\n"a": 0,\n"b": 1,\n"ab": 2\n}\n',
    "merges.txt": "#version: 0.2\na b\n",
    "x.tiktoken": "YQ== 0\nYg== 1\nYWI= 2\n",
    "tokenizer.json": '{\n"model": {"vocab": {"a": 0}, "unk_token": "a"}\n}\n',
    "tokenizer_config.json": '{\n"do_lower_case": false\n}\n',
}


def write(folder, contents):
    folder.mkdir(exist_ok=True)
    for name, content in contents.items():
        content = json.dumps(content) if isinstance(content, dict) else content
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return folder


def test_a_hub_model_takes_call_defaults_from_its_config():
    spec = formats.read(BERT)
    assert (spec.truncation, spec.padding) == (Truncation(512), Padding(0, "[PAD]"))
    assert formats.read(hub_file(BERT)).truncation is None


def test_a_folder_prefers_tokenizer_json_and_reads_the_sides(tmp_path):
    config = {"pad_token": {"content": "a"}, "padding_side": "left", "model_max_length": 10**30}
    spec = formats.read(write(tmp_path, SMALL_FILES | {"tokenizer_config.json": config}))
    assert isinstance(spec.model, models.WordLevel)
    assert (spec.truncation, spec.padding) == (None, Padding(0, "a", side="left"))


def test_a_hub_model_without_tokenizer_json_is_fetched_in_another_format(tmp_path, monkeypatch):
    repository = write(tmp_path / "hub", {"vocab.txt": VOCAB_TXT, "model.safetensors": "weights"})
    snapshot = write(tmp_path / "snapshot", {})

    def download(name, *, revision, allow_patterns, **options):
        assert (name, revision) == ("owner/name", "v2")
        for pattern in allow_patterns:
            for path in repository.glob(pattern):
                shutil.copy(path, snapshot)
        return snapshot

    monkeypatch.setattr(huggingface_hub, "snapshot_download", download)
    assert formats.read("owner/name", revision="v2").model.vocab["hello"] == 4
    assert [path.name for path in snapshot.iterdir()] == ["vocab.txt"]


def test_an_unknown_revision_is_not_found():
    with pytest.raises(FileNotFoundError, match=f"{GPT2} is no file or folder"):
        formats.read(GPT2, revision="no-such-branch")


@pytest.mark.parametrize(
    "source", ["tokenizr.json", "models/x.model", "./bert", "/no/bert", "a/b/c", "bert/", "C:\\x"]
)
def test_a_mistyped_path_never_goes_to_the_hub(source, monkeypatch):
    monkeypatch.setattr(huggingface_hub, "snapshot_download", None)
    with pytest.raises(FileNotFoundError, match="No such file or folder"):
        formats.read(source)


def test_content_decides_the_format(tmp_path):
    ranks, pieces = SMALL_FILES["x.tiktoken"], trained_model("bpe")
    write(
        tmp_path,
        {"tokenizer.model": ranks, "a.json": pieces, "a.bin": SMALL_FILES["tokenizer.json"]},
    )
    assert isinstance(formats.read(tmp_path, pattern=".").model, models.RankedBPE)
    assert isinstance(formats.read(tmp_path / "a.json").model, models.SentencePiece)
    assert isinstance(formats.read(tmp_path / "a.bin").model, models.WordLevel)


@pytest.mark.parametrize("name", list(SMALL_FILES)[:-1])
@pytest.mark.parametrize(
    "resave",
    [
        lambda data: codecs.BOM_UTF8 + data,
        lambda data: data.replace(b"\n", b"\r\n"),
        lambda data: data.replace(b"\n", b" \n"),
        lambda data: data + b"\n\n",
        bytes.rstrip,
    ],
)
def test_files_as_people_save_them(name, resave, tmp_path):
    options = {"pattern": "."} if name == "x.tiktoken" else {}
    clean = write(tmp_path / "clean", SMALL_FILES)
    other = write(tmp_path / "other", {n: resave(t.encode()) for n, t in SMALL_FILES.items()})
    assert formats.read(other / name, **options) == formats.read(clean / name, **options)


def test_vocab_txt_lines_end_at_newlines_only_and_blank_ones_keep_their_ids(tmp_path):
    write(tmp_path, {"vocab.txt": "\n[UNK]\na\u2028b\n\nc\x85d\ne\n"})
    vocab = formats.read(tmp_path).model.vocab
    assert [vocab[token] for token in ("[UNK]", "a\u2028b", "c\x85d", "e")] == [1, 2, 4, 5]


@pytest.mark.parametrize(
    ("token", "config", "option", "expected"),
    [
        ("[MASK]", {}, None, True),
        ("Élan", {}, None, False),
        ("Élan", {"do_lower_case": True}, None, True),
        ("élan", {"do_lower_case": True}, False, False),
    ],
)
def test_whether_a_vocab_txt_lowercases(token, config, option, expected, tmp_path):
    write(tmp_path, {"vocab.txt": VOCAB_TXT + token, "tokenizer_config.json": config})
    assert formats.read(tmp_path, lowercase=option).normalizer.lowercase is expected


@pytest.mark.parametrize(
    ("model", "names"),
    [
        ("google-bert/bert-base-cased", ["vocab.txt"]),
        (BERT, ["vocab.txt"]),
        ("sentence-transformers/all-mpnet-base-v2", ["vocab.txt", "tokenizer_config.json"]),
        (GPT2, ["merges.txt", "vocab.json"]),
        ("FacebookAI/roberta-base", ["vocab.json", "merges.txt", "config.json"]),
    ],
)
def test_a_models_older_files_say_what_its_tokenizer_json_says(model, names, tmp_path):
    for name in names:
        shutil.copy(hub_file(model, name), tmp_path)
    spec, expected = formats.read(tmp_path / names[0]), formats.read(hub_file(model))
    # MPNet's <unk> is a leftover that only its tokenizer.json lists.
    listed = [t for t in expected.added_tokens if t.content != "<unk>" or "mpnet" not in model]
    assert differences(replace(expected, added_tokens=tuple(listed)), spec) == []
    assert spec.model.vocab == expected.model.vocab
    assert getattr(spec.model, "merges", None) == getattr(expected.model, "merges", None)


def test_added_tokens_come_from_the_side_files(tmp_path):
    side_files = {
        "added_tokens.json": {"<new>": 7, "word": 6},
        "special_tokens_map.json": {"additional_special_tokens": ["<new>"]},
    }
    spec = formats.read(write(tmp_path, {"vocab.txt": VOCAB_TXT, **side_files}))
    found = {token.content: (token.id, token.special) for token in spec.added_tokens}
    assert (found["word"], found["<new>"], found["[CLS]"]) == ((6, False), (7, True), (2, True))


def edited_model(edit):
    proto = proto_of(trained_model("bpe"))
    edit(proto)
    return proto.SerializeToString()


@pytest.mark.parametrize(
    ("contents", "options", "message"),
    [
        ({"a.json": ""}, {}, "a.json: the file is empty"),
        ({"a.json": "<html>"}, {}, "a.json: JSON is malformed"),
        ({"a.model": "version https://git-lfs.github.com/spec/v1"}, {}, "a.model: .*git lfs pull"),
        ({"a.model": "some words"}, {}, "a.model: not a SentencePiece model"),
        ({"notes.md": "some words"}, {}, r"notes.md: .*no line \[UNK\]"),
        ({"vocab.txt": VOCAB_TXT.encode("utf-16")}, {}, "vocab.txt: .*UTF-8"),
        ({"vocab.txt": "[UNK]\ra\r"}, {}, "vocab.txt: its lines end in CR alone"),
        ({"vocab.txt": b"[UNK]\n\xe9"}, {}, "vocab.txt: line 2 is not valid UTF-8"),
        ({"vocab.txt": VOCAB_TXT}, {"pattern": "."}, "pattern= is for a rank file"),
        ({"vocab.txt": VOCAB_TXT}, {"revision": "main"}, "revision= is for Hub models"),
        ({"vocab.txt": VOCAB_TXT, "tokenizer_config.json": "{"}, {}, "tokenizer_config.json: "),
        (
            {"vocab.txt": VOCAB_TXT, "config.json": {"model_type": "bert-japanese"}},
            {},
            "name the tokenizer 'bert-japanese'",
        ),
        (
            {"vocab.txt": VOCAB_TXT, "added_tokens.json": {"new": 4}},
            {},
            "the id 4, which 'hello' has",
        ),
        ({"vocab.json": {"a": 0}, "merges.txt": "a b"}, {}, "merges.txt: merge 0 .*'b'"),
        (
            {"vocab.json": {"a": 0, "b</w>": 1, "ab</w>": 2}, "merges.txt": "a b</w>"},
            {},
            "not byte-level",
        ),
        ({"a.tiktoken": "YQ== 0\n"}, {}, "a.tiktoken: .*pattern="),
        ({"a.tiktoken": "YQ== 0\n\nYg==\n"}, {"pattern": "."}, "a.tiktoken: line 3"),
        ({"a.tiktoken": "YQ== 0\nYg== 0\n"}, {"pattern": "."}, "share the id 0"),
        ({"a.tiktoken": "YQ== 0\nYQ== 1\n"}, {"pattern": "."}, "repeat a token"),
        ({"a.tiktoken": "YQ== 99999999999999999999999\n"}, {"pattern": "."}, "ids must be"),
        ({"a.tiktoken": "YQ== 0"}, {"pattern": ".", "special_tokens": {"<s>": 0}}, "is a rank"),
    ],
)
def test_errors_name_the_file_and_the_cause(contents, options, message, tmp_path):
    with pytest.raises(ValueError, match=message):
        formats.read(write(tmp_path, contents) / next(iter(contents)), **options)


def test_missing_and_ambiguous_files(tmp_path, monkeypatch):
    with pytest.raises(FileNotFoundError, match="holds no model file"):
        formats.read(tmp_path)
    with pytest.raises(FileNotFoundError, match=r"needs merges\.txt"):
        formats.read(write(tmp_path, {"vocab.json": {"a": 0}}))
    with pytest.raises(ValueError, match=r"a\.model and b\.model"):
        formats.read(write(tmp_path, {"a.model": "", "b.model": ""}))
    monkeypatch.setattr(files, "FILE_SIZE_LIMIT", 3)
    with pytest.raises(ValueError, match="over the limit"):
        formats.read(tmp_path / "vocab.json")


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda proto: proto.pieces.add(piece="a"), "'a' is repeated"),
        (lambda proto: proto.pieces.add(piece=""), "empty"),
        (lambda proto: proto.pieces.add(piece="new", score=float("nan")), "score nan"),
        (lambda proto: proto.pieces.add(piece="new", type="UNKNOWN"), "this has 2"),
        (lambda proto: proto.pieces.add(piece="<0x00>", type="BYTE"), "byte_fallback"),
    ],
)
def test_unsound_sentencepiece_models_are_refused(edit, message):
    with pytest.raises(ValueError, match=message):
        sentencepiece_model.parse(edited_model(edit))


def test_a_sentencepiece_model_cut_short_is_refused():
    data = hub_bytes(T5, "spiece.model")
    for size in [*range(200), len(data) - 1]:
        with pytest.raises(ValueError, match="cut short"):
            sentencepiece_model.parse(data[:size])


def test_only_the_json_reader_is_imported_with_ctok():
    code = "import sys, ctok, ctok.formats; print(*sys.modules)"
    modules = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert "ctok.formats.tokenizer_json.reading" in modules
    lazy = {f"ctok.formats.{name}" for name in ("rank_file", "vocab_txt", "conversion", "hub")}
    assert not modules & {*lazy, "google.protobuf", "huggingface_hub"}


@pytest.mark.parametrize("name", openai_public.ENCODING_CONSTRUCTORS)
def test_openai_encodings_are_tiktokens(name, monkeypatch):
    asked = {}
    monkeypatch.setattr(
        openai_public,
        "load_tiktoken_bpe",
        lambda url, expected_hash: asked.update({url: expected_hash}),
    )
    monkeypatch.setattr(
        openai_public,
        "data_gym_to_mergeable_bpe_ranks",
        lambda **given: asked.update({given["encoder_json_file"]: given["encoder_json_hash"]}),
    )
    expected, encoding = openai_public.ENCODING_CONSTRUCTORS[name](), openai.ENCODINGS[name]
    assert asked == {openai.ADDRESS + encoding.file: encoding.sha256}
    assert encoding.pattern == expected["pat_str"]
    assert encoding.special_tokens == expected["special_tokens"]


@pytest.mark.parametrize("line_end", [b"\n", b"\r\n"])
def test_an_openai_file_is_known_by_content(line_end, tmp_path):
    write(tmp_path, {"ranks": rank_file(gpt2_ranks()).replace(b"\n", line_end)})
    spec = formats.read(tmp_path / "ranks")
    assert [(token.content, token.id) for token in spec.added_tokens] == [("<|endoftext|>", 50256)]


@pytest.fixture
def server(tmp_path, monkeypatch):
    """Stand in for OpenAI's address, with an empty cache."""

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            loopback.requests.append(self.path)
            self.send_response(200 if self.path in loopback.files else 404)
            self.end_headers()
            self.wfile.write(loopback.files.get(self.path, b""))

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as loopback:
        loopback.requests = []
        loopback.files = {"/encodings/r50k_base.tiktoken": rank_file(gpt2_ranks())}
        monkeypatch.setattr(openai, "ADDRESS", f"http://127.0.0.1:{loopback.server_port}/")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setenv("TIKTOKEN_CACHE_DIR", str(tmp_path / "cache"))
        thread = threading.Thread(target=loopback.serve_forever, args=[0.01])
        thread.start()
        yield loopback
        loopback.shutdown()
        thread.join()


def test_a_download_is_cached_where_tiktoken_finds_it(server, tmp_path):
    url = openai.ADDRESS + "encodings/r50k_base.tiktoken"
    spec = formats.read("r50k_base")
    assert formats.read("r50k_base") == spec
    assert tiktoken_load.load_tiktoken_bpe(url) == gpt2_ranks()
    assert len(server.requests) == 1

    (cached,) = (tmp_path / "cache").iterdir()
    cached.write_bytes(b"damaged")
    assert formats.read("r50k_base") == spec
    assert hashlib.sha256(cached.read_bytes()).hexdigest() == openai.ENCODINGS["r50k_base"].sha256


def test_gpt2_by_name_has_the_ranks_of_r50k(server):
    server.files["/gpt-2/encodings/main/encoder.json"] = hub_bytes(GPT2, "vocab.json")
    assert formats.read("gpt2") == formats.read("r50k_base")


def test_a_failed_download_leaves_nothing_in_the_cache(server, tmp_path):
    server.files["/encodings/p50k_base.tiktoken"] = b"YQ== 0\n"
    with pytest.raises(ValueError, match="wrong checksum"):
        formats.read("p50k_base")
    with pytest.raises(FileNotFoundError, match="404"):
        formats.read("cl100k_base")
    assert not list(tmp_path.glob("cache/*"))

"""GPT-2's pair of files: vocab.json with the ids, and merges.txt with a merge on each line."""

from pathlib import Path

import msgspec
from msgspec.structs import replace

from ctok.formats import tokenizer_config
from ctok.formats.files import fits_on_a_line, lines_of, naming, read_bytes
from ctok.formats.json_text import decode
from ctok.formats.tokenizer_config import Config, id_of
from ctok.formats.tokenizer_json.tables import is_version_line, read_vocabulary
from ctok.spec import AddedToken, Spec, decoders, models, post_processors, pre_tokenizers
from ctok.spec.part import BYTE_ALPHABET
from ctok.spec.post_processors import Slot, SpecialToken

# transformers' classes and model types, by the pipeline that they build.
_FAMILIES = {
    "gpt2": ("gpt2", "gptbigcode", "gptj", "gptneo", "opt"),
    "roberta": ("bart", "led", "longformer", "mvp", "roberta"),
}
USUAL_TOKENS = {
    "gpt2": dict.fromkeys(("bos_token", "eos_token", "unk_token"), "<|endoftext|>"),
    "roberta": {
        **dict.fromkeys(("bos_token", "cls_token"), "<s>"),
        **dict.fromkeys(("eos_token", "sep_token"), "</s>"),
        **{"unk_token": "<unk>", "pad_token": "<pad>", "mask_token": "<mask>"},
    },
}


def read(vocab_path: Path, merges_path: Path) -> Spec:
    for path, other in (vocab_path, merges_path), (merges_path, vocab_path):
        if not path.exists():
            raise FileNotFoundError(f"{other} needs {path.name} beside it")
    with naming(vocab_path):
        vocabulary = read_vocabulary(decode(read_bytes(vocab_path), msgspec.Raw))
    with naming(merges_path):
        lines = lines_of(read_bytes(merges_path))
        lines = [line for line in lines if line and not is_version_line(line)]
        model = models.BPE(vocabulary, lines)
        merged = "\n".join(lines) + "\n"
        if "</w>\n" in merged or not set(merged) <= {*BYTE_ALPHABET, " ", "\n"}:
            raise ValueError(
                "the merges are not byte-level, and the two files do not say how such text is"
                " split; load the model's tokenizer.json, or build a ctok.Tokenizer from parts"
            )
    return spec_of(model, tokenizer_config.read_for_vocabulary(vocab_path.parent))


def spec_of(model: models.BPE, config: Config) -> Spec:
    """Give the model GPT-2's pipeline, as the config adjusts it."""
    family = tokenizer_config.family(config, _FAMILIES)
    usual = {role: text for role, text in USUAL_TOKENS[family].items() if text in model.vocab}
    config = config.with_defaults(**usual)
    if family == "roberta" and isinstance(config.mask_token, str):
        config = replace(config, mask_token=AddedToken(config.mask_token, lstrip=True))
    spec = Spec(
        model,
        pre_tokenizer=pre_tokenizers.ByteLevel(bool(config.add_prefix_space)),
        decoder=decoders.ByteLevel(),
        added_tokens=tokenizer_config.added_tokens(config, model),
    )
    spec = replace(spec, post_processor=_post_processor(spec, config, family))
    return tokenizer_config.with_call_defaults(spec, config)


def _post_processor(
    spec: Spec, config: Config, family: str
) -> post_processors.PostProcessor | None:
    def token(role: str) -> tuple[str, int]:
        text = config.token(role)
        token_id = id_of(spec, text)
        if text is None or token_id is None:
            raise ValueError(f"the settings beside it call for a {role}, but name none")
        return text, token_id

    def sequence(slot: Slot) -> tuple[Slot | SpecialToken, ...]:
        def marks(role: str) -> list[SpecialToken]:
            found = [token(role)] if getattr(config, f"add_{role}") else []
            return [SpecialToken(text, (i,), (text,), slot.type_id) for text, i in found]

        return (*marks("bos_token"), slot, *marks("eos_token"))

    if family == "roberta":
        return post_processors.RobertaProcessing(
            token("sep_token"),
            token("cls_token"),
            trim_offsets=config.trim_offsets is not False,
            add_prefix_space=bool(config.add_prefix_space),
        )
    if config.add_bos_token or config.add_eos_token:
        first = sequence(Slot("A"))
        return post_processors.TemplateProcessing(first, first + sequence(Slot("B", 1)))
    return None


def dump(model: models.BPE) -> tuple[bytes, bytes]:
    """Return the contents of vocab.json and merges.txt."""
    lines = ["#version: 0.2"]
    for left, right in model.pairs:
        line = f"{left} {right}"
        if line.count(" ") > 1 or not fits_on_a_line(line) or is_version_line(line):
            raise ValueError(
                f"the merge {(left, right)!r} cannot stand on a line of merges.txt, where a space"
                " separates the tokens; save a tokenizer.json"
            )
        lines.append(line)
    return msgspec.json.encode(dict(model.vocabulary.items())), "\n".join([*lines, ""]).encode()

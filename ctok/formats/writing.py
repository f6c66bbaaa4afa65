"""From a spec to files, in the format that a path's name says."""

import contextlib
import os
from pathlib import Path

from ctok.atomic import atomic_write
from ctok.formats import rank_file, tokenizer_config, vocab_merges, vocab_txt
from ctok.formats.conversion import accepted, to_ranks, to_vocabulary
from ctok.formats.detection import Format, format_named, vocab_and_merges
from ctok.formats.files import naming
from ctok.formats.tokenizer_json.writing import serialize
from ctok.spec import Spec


def write_files(spec: Spec, target: str | os.PathLike[str], allow_changes: bool) -> list[str]:
    path = Path(target)
    if path.is_dir() or os.fspath(target).endswith(("/", os.sep)):
        path /= "tokenizer.json"
    with naming(path):
        files, changes = _contents(spec, path)
        accepted(changes, allow_changes)
    path.parent.mkdir(parents=True, exist_ok=True)
    # No file takes its place until all are written.
    with contextlib.ExitStack() as stack:
        for name, content in files.items():
            file = stack.enter_context(atomic_write(name))
            file.write(content)
            file.flush()
    return changes


def _contents(spec: Spec, path: Path) -> tuple[dict[Path, bytes], list[str]]:
    match named := format_named(path):
        case Format.TOKENIZER_JSON:
            data, changes = serialize(spec)
            return {path: data}, changes
        case Format.SENTENCEPIECE:
            from ctok.formats import sentencepiece_model
            from ctok.formats.conversion import to_sentencepiece

            spec, changes = to_sentencepiece.convert(spec)
            return {path: sentencepiece_model.serialize(spec)}, changes
        case Format.RANK_FILE:
            spec, changes = to_ranks.convert(spec)
            return {path: rank_file.dump_ranks(spec.model.vocabulary)}, changes
        case Format.VOCAB_TXT:
            config, changes = to_vocabulary.wordpiece_config(spec)
            files = {path: vocab_txt.dump(spec.model.vocabulary)}
        case Format.VOCAB_JSON | Format.MERGES_TXT:
            model, config, changes = to_vocabulary.bpe_config(spec)
            files = dict(zip(vocab_and_merges(path, named), vocab_merges.dump(model), strict=True))
        case None:
            raise ValueError(
                "the name must say the format: end it in .json, .model, .tiktoken, .txt"
                " or vocab.json, or in / for a folder"
            )
    files[path.with_name(tokenizer_config.CONFIG)] = tokenizer_config.dump(config, path.parent)
    return files, changes

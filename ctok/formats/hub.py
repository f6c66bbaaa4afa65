"""Fetching a model's tokenizer files from the Hugging Face Hub, through its client and cache."""

from pathlib import Path
from typing import Any

from ctok.formats.detection import MODEL_FILES
from ctok.formats.tokenizer_config import CONFIG, SIDE_FILES


def download(name: str, revision: str | None) -> Path:
    """Return a folder with the model's tokenizer.json, or else with its other tokenizer files."""
    folder = _snapshot(name, revision, [MODEL_FILES[0], CONFIG, "special_tokens_map.json"])
    if (folder / MODEL_FILES[0]).exists():
        return folder
    return _snapshot(name, revision, [*MODEL_FILES, "*merges.txt", CONFIG, *SIDE_FILES])


def _snapshot(name: str, revision: str | None, files: list[str]) -> Path:
    import huggingface_hub
    from huggingface_hub import errors
    from tqdm.auto import tqdm

    class NoBar(tqdm):  # type: ignore[type-arg]
        """The client draws a bar even when every file is in its cache."""

        def __init__(self, *args: Any, **options: Any) -> None:
            options.pop("name", None)
            super().__init__(*args, **{**options, "disable": True})

    try:
        folder = huggingface_hub.snapshot_download(
            name, revision=revision, allow_patterns=files, ignore_patterns="*/*", tqdm_class=NoBar
        )
    except (
        errors.HFValidationError,
        errors.LocalEntryNotFoundError,
        errors.RepositoryNotFoundError,
        errors.RevisionNotFoundError,
    ) as error:
        raise FileNotFoundError(
            f"{name} is no file or folder here, and the Hub did not supply it: {error}"
        ) from error
    return Path(folder)

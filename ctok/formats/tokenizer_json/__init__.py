"""The tokenizer.json of Hugging Face's tokenizers."""

from ctok.formats.tokenizer_json.reading import parse

__all__ = ["parse"]

"""Stand-ins for other libraries: `from ctok.compat import tiktoken, sentencepiece, tokenizers`."""

import pytest
from clip import clip

import ctok


def test_clip():
    tokenizer = ctok.load("openai-community/gpt2")
    assert clip(tokenizer, [b"one two three", b"one", b""], 2) == [b"one two", b"one", b""]
    with pytest.raises(ValueError, match="UTF-8 at byte 3"):
        clip(tokenizer, [b"one\xff"], 2)

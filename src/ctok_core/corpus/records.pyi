from typing import final

from typing_extensions import Buffer

from ctok_core.engine.rows import Texts

def count_newlines(data: bytes) -> int: ...

@final
class Lines(Texts):
    def __init__(self, data: bytes, keep_newlines: bool) -> None: ...

@final
class JsonStrings(Texts):
    def __init__(self, values: list[Buffer]) -> None: ...

from typing import final

from ctok_core.engine.rows import Rows, Texts

@final
class ArrowTexts(Texts):
    def __init__(self, source: object) -> None: ...
    @property
    def nulls(self) -> bytearray: ...

def export_rows(rows: Rows, starts: bytes, validity: bytes | None) -> tuple[object, object]: ...

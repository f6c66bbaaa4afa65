from typing import final

IS_KEY: int
STARTS_KEY: int
CONTINUES_KEY: int

@final
class Charsmap:
    def __new__(cls, data: bytes, watched: str = "") -> Charsmap: ...
    def character_roles(self) -> bytes: ...
    def outline(self, codes: bytes) -> bytearray: ...

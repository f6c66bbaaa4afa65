from typing import Literal, final

from ctok_core.engine.encoder import Encoder
from ctok_core.engine.rows import Texts

@final
class Packer:
    def __new__(
        cls,
        encoder: Encoder,
        add_special_tokens: bool,
        special: Literal["match", "text", "error"] | None,
        eos: int | None,
        width: int,
    ) -> Packer: ...
    def pack(self, texts: Texts) -> tuple[bytes, bytes]: ...

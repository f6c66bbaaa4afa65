from collections.abc import Iterable
from typing import Any, Literal, Unpack, final

from ctok_core.engine.encoder import Encoder
from ctok_core.layout.keywords import Inputs, Keywords
from ctok_core.layout.layout import Layout
from ctok_core.layout.offsets import OffsetRules

@final
class Frame:
    def __new__(
        cls,
        single: Iterable[tuple[int, int, int]],
        pair: Iterable[tuple[int, int, int]],
        trims: Iterable[bool],
        has_types: bool,
        mends_trims: bool = True,
    ) -> Frame: ...
    @property
    def has_types(self) -> bool: ...

class Caller(Encoder):
    def _start_calls(
        self, frame: Frame, rules: OffsetRules, truncation: object, padding: object
    ) -> None: ...
    def __call__(
        self,
        texts: Inputs | None = None,
        pairs: Inputs | None = None,
        *,
        return_tensors: Literal["np", "pt"] | None = None,
        return_token_type_ids: bool | None = None,
        return_attention_mask: bool | None = None,
        return_special_tokens_mask: bool = False,
        return_offsets_mapping: bool = False,
        return_length: bool = False,
        text: Inputs | None = None,
        text_pair: Inputs | None = None,
        **keywords: Unpack[Keywords],
    ) -> dict[str, Any]: ...
    def _lay_out(
        self,
        texts: Inputs,
        pairs: Inputs | None,
        keywords: Keywords,
        aligned: bool = False,
        frame: Frame | None = None,
        usual: tuple[object, object] | None = None,
    ) -> tuple[Layout, bool]: ...

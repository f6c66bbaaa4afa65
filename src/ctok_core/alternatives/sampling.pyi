from ctok_core.engine.encoder import Encoder, _Special
from ctok_core.engine.rows import Rows, Texts

def sample_rows(
    encoder: Encoder,
    texts: Texts,
    alpha: float,
    seed: int,
    add_special_tokens: bool,
    special: _Special | None,
    threads: int | None,
) -> Rows: ...

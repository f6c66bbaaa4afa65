from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

def pad_rows(
    rows: Iterable[Iterable[int]], width: int, filler: int, left: bool = False
) -> NDArray[np.int64]: ...
def attention_masks(
    lengths: Iterable[int], width: int, left: bool = False
) -> NDArray[np.int64]: ...

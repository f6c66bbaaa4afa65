from typing import final

@final
class PairQueue: ...

from typing import final

@final
class Samples: ...

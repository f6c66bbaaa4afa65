from typing import Unpack, final

from ctok_core.layout.keywords import Keywords

@final
class Options:
    def __new__(
        cls,
        usual_truncation: object = None,
        usual_padding: object = None,
        /,
        **keywords: Unpack[Keywords],
    ) -> Options: ...

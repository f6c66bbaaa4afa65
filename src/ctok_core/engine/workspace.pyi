from typing import final

from ctok_core.pieces import Call

@final
class Workspace(Call): ...

from ctok_core.engine.cutter import Cutter

WINDOW_LENGTH: int

def chunks_of(text: str, cutter: Cutter) -> list[str]: ...

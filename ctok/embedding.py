"""Where other extensions find ctok's C interface."""

from pathlib import Path

import ctok_core


def get_include() -> str:
    """Return the folder of ctok_api.h and ctok_api.pxd."""
    return str(Path(ctok_core.__file__).with_name("public"))

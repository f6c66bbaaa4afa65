"""Writing a file so that readers see the old content or the new, never a part."""

import contextlib
import os
import stat
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO


@contextlib.contextmanager
def atomic_write(path: str | os.PathLike[str], *, follow_links: bool = True) -> Iterator[BinaryIO]:
    """Yield a seekable binary file that replaces `path` if the block ends without an error.

    As with `open`, a link is followed, an existing file keeps its permissions, and a device or
    pipe is written to directly. Without `follow_links`, whatever has that name is replaced.
    """
    try:
        old_mode = os.stat(path).st_mode if follow_links else None
    except FileNotFoundError:
        old_mode = None
    if old_mode is not None and not stat.S_ISREG(old_mode):
        with open(path, "wb") as stream:
            yield stream
        return

    target = Path(path).resolve() if follow_links else Path(path)
    # The name is cut so that it stays within the file system's limit.
    temporary = target.with_name(f".{target.name[:32]}.{os.urandom(8).hex()}.tmp")
    try:
        with open(temporary, "x+b") as file:
            if old_mode is not None:
                temporary.chmod(stat.S_IMODE(old_mode))
            yield file
            file.flush()
            os.fsync(file.fileno())
        temporary.replace(target)
    except BaseException as error:
        with contextlib.suppress(OSError):
            temporary.unlink()
        if isinstance(error, OSError) and error.filename == str(temporary):
            error.filename = os.fspath(path)
        raise

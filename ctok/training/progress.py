"""Progress bars, on a terminal only unless asked for."""

import contextlib
import sys
from collections.abc import Callable, Iterator

Report = Callable[[int, int | None], None]  # how much is done, and of how much if that is known


@contextlib.contextmanager
def progress_bar(shown: bool | None, label: str, unit: str) -> Iterator[Report]:
    if not (sys.stderr is not None and sys.stderr.isatty() if shown is None else shown):
        yield lambda done, total: None
        return
    from tqdm import tqdm

    with tqdm(desc=label, unit=unit, unit_scale=True, leave=False) as bar:

        def report(done: int, total: int | None) -> None:
            bar.total = total
            bar.update(done - bar.n)

        yield report

"""The progress bar behind `verbose`."""

from collections.abc import Iterator
from contextlib import contextmanager
from threading import Lock
from typing import Any

from fastlogreg.path import Monitor
from fastlogreg.solvers import Solution


class Progress:
    """Counts finished steps and shows the latest distance from the optimum. Silent without a bar."""

    def __init__(self, bar: Any = None) -> None:
        self._bar, self._lock = bar, Lock()
        self.monitor: Monitor | None = None if bar is None else self.show

    def show(self, solution: Solution, steps: int = 0) -> bool:
        """Report a solver's state, and `steps` more steps done. As a monitor it never stops the fit."""
        if self._bar is not None:
            with self._lock:
                self._bar.set_postfix_str(
                    f"{solution.estimate:.1e} from optimum, by {', '.join(solution.routes)}", refresh=False
                )
                self._bar.update(steps)
        return False

    def skip(self, steps: int) -> None:
        """Take steps that will not be done out of the total."""
        if self._bar is not None:
            self._bar.total -= steps


@contextmanager
def progress_bar(verbose: int, name: str, unit: str, total: int | None = None) -> Iterator[Progress]:
    """A bar for a terminal or a notebook if `verbose`; tqdm is imported only then."""
    if not verbose:
        yield Progress()
        return
    from tqdm.auto import tqdm

    with tqdm(desc=name, unit=unit, total=total, miniters=0) as bar:
        yield Progress(bar)

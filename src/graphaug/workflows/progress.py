"""Progress bars, shown only where someone is watching."""

import contextlib
import sys
from collections.abc import Callable, Iterator

from graphaug.training.trainer import Progress

# Given a title, returns the callback for one training.
Bars = Callable[[str], Progress]


def announce(note: str) -> None:
    """For what the user should hear before a long wait."""
    print(f"note: {note}", file=sys.stderr, flush=True)


def steps_on(bar: Bars) -> Callable[[str, int, int], None]:
    """A callback with a title and the steps done and planned, which starts a new bar at step 0."""
    current: list[Progress] = []

    def report(title: str, done: int, total: int) -> None:
        if not done:
            current.append(bar(title))
        current[-1](done, total, None)

    return report


@contextlib.contextmanager
def progress_bars(wanted: bool) -> Iterator[Bars]:
    if not wanted or not (sys.stderr.isatty() or "ipykernel" in sys.modules):
        yield lambda title: lambda *_: None
        return
    from rich import progress
    from rich.console import Console

    columns = (progress.TextColumn("{task.description}", markup=False), progress.BarColumn())
    counts = (progress.MofNCompleteColumn(), progress.TextColumn("{task.fields[note]}"), progress.TimeElapsedColumn())
    with progress.Progress(*columns, *counts, console=Console(stderr=True), transient=True) as display:
        bar = display.add_task("", note="", total=None)

        def start(title: str) -> Progress:
            display.reset(bar, description=title, note="")
            return lambda done, total, score: display.update(
                bar, completed=done, total=total, note="" if score is None else f"validation {score:.3f}"
            )

        yield start

"""A bar for a solve that has run for a while, if someone is watching."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

PATIENCE = 1.0  # seconds


@contextmanager
def counted(total: int, unknowns: int) -> Iterator[Callable[[], None]]:
    """Yields the function that counts a step. The bar leaves no trace."""
    if sys.stderr is None or not sys.stderr.isatty():
        yield lambda: None
        return
    began, done, bar = time.monotonic(), 0, None

    def advance() -> None:
        nonlocal done, bar
        done += 1
        if bar is None and time.monotonic() - began >= PATIENCE:
            from rich.console import Console
            from rich.progress import Progress

            bar = shown.enter_context(Progress(console=Console(stderr=True), transient=True))
            bar.add_task(f"{total:,} steps in time, {unknowns:,} unknowns", total=total)
        if bar is not None:
            bar.update(bar.task_ids[0], completed=done)

    with ExitStack() as shown:
        yield advance

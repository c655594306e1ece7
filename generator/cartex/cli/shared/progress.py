"""Show a progress bar on standard error, but only if that is a terminal."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

ProgressCallback = Callable[[int, int], None]
"""A function that is called with the amount done so far and the total amount."""


@contextmanager
def progress_bar(label: str) -> Iterator[ProgressCallback]:
    """Show a bar while the block runs, and yield the function that updates it."""
    if not sys.stderr.isatty():
        yield lambda done, total: None
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(label, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)

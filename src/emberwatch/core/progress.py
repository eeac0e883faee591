"""Progress on standard error: a bar on a terminal, and nothing elsewhere."""

import sys
from collections.abc import Collection, Generator
from typing import TypeVar

_T = TypeVar("_T")


def track(items: Collection[_T], description: str) -> Generator[_T]:
    """Yield the items, showing how many are done. Results for the same terminal print above the bar."""
    if not sys.stderr.isatty():
        yield from items
        return
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeRemainingColumn

    columns = (description, BarColumn(20), TimeRemainingColumn(), MofNCompleteColumn())
    console = Console(stderr=True, soft_wrap=True)
    with Progress(*columns, console=console, transient=True, redirect_stdout=sys.stdout.isatty()) as progress:
        yield from progress.track(items)

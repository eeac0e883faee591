"""Progress on standard error: a bar on a terminal, and nothing elsewhere."""

import sys
from collections.abc import Collection, Generator
from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    from rich.progress import Progress

_T = TypeVar("_T")


def bar() -> "Progress":
    """A display that clears itself. Results that go to the same terminal are printed above it."""
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    console = Console(stderr=True, soft_wrap=True)
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    return Progress(*columns, console=console, transient=True, redirect_stdout=sys.stdout.isatty())


def track(items: Collection[_T], description: str) -> Generator[_T]:
    """Yield the items, showing how many are done."""
    if not sys.stderr.isatty():
        yield from items
        return
    with bar() as progress:
        yield from progress.track(items, description=description)

"""Letting later work start while earlier work finishes."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

_T = TypeVar("_T")


def ahead(started: Iterable[_T], depth: int, is_done: Callable[[_T], bool] = lambda _: False) -> Iterator[_T]:
    """Yield jobs in order, drawing up to `depth` more from `started` while the oldest is not done."""
    waiting: deque[_T] = deque()
    for job in started:
        waiting.append(job)
        while waiting and (len(waiting) > depth or is_done(waiting[0])):
            yield waiting.popleft()
    while waiting:
        yield waiting.popleft()

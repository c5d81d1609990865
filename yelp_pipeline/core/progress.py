"""Progress reports, which any function can make and the command line shows."""

from collections.abc import Callable, Iterator, Sequence
from contextvars import ContextVar
from typing import TypeVar

Item = TypeVar("Item")
Listener = Callable[[str, float, float], None]

listener: ContextVar[Listener | None] = ContextVar("listener", default=None)


def report(label: str, done: float, total: float) -> None:
    if tell := listener.get():
        tell(label, done, total)


def track(items: Sequence[Item], label: str) -> Iterator[Item]:
    for done, item in enumerate(items):
        report(label, done, len(items))
        yield item
    report(label, len(items), len(items))

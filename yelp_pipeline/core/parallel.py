"""Sharing work between the allowed threads.

A function must release the GIL to gain. Cut work into pieces that do not depend on the thread
count, and the results will not either.
"""

import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, TypeVar

from yelp_pipeline.core.resources import limits

Item = TypeVar("Item")
Result = TypeVar("Result")
Other = TypeVar("Other")

_worker = threading.local()


def parallel_map(function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """Map in order, holding only a few results at once. A map inside a map adds no threads."""
    if hasattr(_worker, "pool"):
        yield from _in_order(_worker.pool, function, items)
        return

    def register_worker() -> None:
        _worker.pool = pool

    with ThreadPoolExecutor(limits.threads, initializer=register_worker) as pool:
        yield from _in_order(pool, function, items)


def both(first: Callable[[], Result], second: Callable[[], Other]) -> tuple[Result, Other]:
    """Make two calls side by side."""
    calls: list[Callable[[], Any]] = [first, second]
    one, other = parallel_map(lambda call: call(), calls)
    return one, other


def _in_order(
    pool: ThreadPoolExecutor, function: Callable[[Item], Result], items: Iterable[Item]
) -> Iterator[Result]:
    pending: list[tuple[Item, Future[Result]]] = []

    def next_result() -> Result:
        # A worker runs queued items itself. Waiting would idle its core, and could deadlock.
        for place, (item, future) in enumerate(pending if hasattr(_worker, "pool") else []):
            if not pending[0][1].done() and future.cancel():
                pending[place] = item, Future()
                pending[place][1].set_result(function(item))
        return pending.pop(0)[1].result()

    for item in items:
        pending.append((item, pool.submit(function, item)))
        if len(pending) > limits.threads:
            yield next_result()
    while pending:
        yield next_result()

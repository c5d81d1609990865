"""The threads and memory that this process may use."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

WORKER = "parallel_map"


@dataclass
class Limits:
    threads: int = 1
    memory_gb: float = 4
    spill: Path | None = None


limits = Limits()


def apply(threads: int | None, memory_gb: float | None, spill: Path) -> None:
    """Set the limits for every library. Left out, they follow the machine or its container."""
    from threadpoolctl import threadpool_limits

    limits.threads, limits.memory_gb = (
        threads or available_cores(),
        memory_gb or default_memory_gb(),
    )
    limits.spill = spill
    # BLAS results change with its thread count, so it gets one and `parallel_map` uses the cores.
    os.environ["OPENBLAS_NUM_THREADS"] = os.environ["VECLIB_MAXIMUM_THREADS"] = "1"
    threadpool_limits(1, "blas")


def available_cores() -> int:
    """The cores that this process may use. DuckDB already reads affinity and container quotas."""
    import duckdb

    return int(duckdb.connect().sql("SELECT current_setting('threads')").fetchall()[0][0])


def default_memory_gb() -> float:
    """8 GB, or less where the machine or the container has less."""
    import duckdb

    [(available,)] = (
        duckdb.connect()
        .sql("SELECT parse_formatted_bytes(current_setting('memory_limit'))")
        .fetchall()
    )
    return min(8.0, available / 1e9)


def parallel_map(function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """Map in order on the allowed threads, holding only a few results at once.

    The function must release the GIL to gain. Cut work into pieces that do not depend on the thread
    count, and the results will not either.
    """
    if threading.current_thread().name.startswith(WORKER):
        # The outer map already has the threads.
        yield from map(function, items)
        return
    with ThreadPoolExecutor(limits.threads, WORKER) as pool:
        pending: deque[Future[Result]] = deque()
        for item in items:
            pending.append(pool.submit(function, item))
            if len(pending) > limits.threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()

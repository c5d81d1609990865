"""What every benchmark shares: its data, timing, and the rows that it reports."""

import multiprocessing
import os
import subprocess
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from pathlib import Path
from typing import Any

import psutil

from yelp_pipeline.core.files import remove

STANDARD_SPLIT = date(2012, 5, 1)
QUERY = "The tacos were fresh and the salsa had a real kick, but we waited an hour for a table."


@dataclass
class Row:
    work: str
    ours: str
    peer: str
    target: str
    met: bool | None
    """None where the row has no target."""


@dataclass
class Timed:
    seconds: float
    peak_gb: float
    result: Any

    def __str__(self) -> str:
        return f"{self.seconds:.3g} s, {self.peak_gb:.1f} GB"


@dataclass
class Bench:
    data: Path
    """A folder that holds `phoenix/` and `yelp2018/`."""
    work: Path
    """Scratch space, which keeps generated files and built homes between benchmarks."""
    reviews: int
    """The size of the generated data."""
    baseline: Path | None = None
    """A checkout of another version, to time beside this one."""

    @property
    def phoenix(self) -> Path:
        return self.data / "phoenix"

    @cached_property
    def phoenix_home(self) -> Path:
        """A home whose live release is Phoenix at the standard split, with default settings."""
        home = self.work / "phoenix-split"
        timed_command("run", "--home", home, "--source", self.phoenix, "--as-of", STANDARD_SPLIT)
        return home

    @property
    def large_home(self) -> Path:
        return self.work / "large"

    @cached_property
    def whole_run(self) -> Timed:
        """A first `run` on the generated data, which leaves its release in `large_home`."""
        remove(self.large_home)
        return timed_command("run", "--home", self.large_home, "--source", self.generated())

    def built_home(self) -> Path:
        timed_command("run", "--home", self.large_home, "--source", self.generated())
        return self.large_home

    def generated(self, reviews: int | None = None) -> Path:
        folder = self.work / f"generated-{reviews or self.reviews}"
        if not folder.exists():
            timed_command("generate", "--out", folder, "--reviews", reviews or self.reviews)
        return folder


def timed(function: Callable[..., tuple[float, Any]], *arguments: Any) -> Timed:
    """Call a function in a new process. It returns its seconds, without set-up, and a result."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        future = pool.submit(function, *arguments)
        peak = watch_memory(future.done)
        seconds, result = future.result()
    return Timed(seconds, peak, result)


def timed_command(*arguments: object, code: Path | None = None) -> Timed:
    """Run `yelp-pipeline` as a user would, or from the checkout `code`, and keep its output."""
    variables = os.environ | ({"PYTHONPATH": str(code)} if code else {})

    def call() -> tuple[float, str]:
        program = Path(sys.executable).with_name("yelp-pipeline")
        start = time.perf_counter()
        output = subprocess.check_output([program, *map(str, arguments)], text=True, env=variables)
        return time.perf_counter() - start, output

    with ThreadPoolExecutor(1) as pool:
        future = pool.submit(call)
        peak = watch_memory(future.done)
        seconds, output = future.result()
    return Timed(seconds, peak, output)


def watch_memory(is_done: Callable[[], bool]) -> float:
    """The peak resident GB of all child processes together, without files that they have mapped."""
    peak = 0
    while not is_done():
        with suppress(psutil.Error):
            usage = [child.memory_info() for child in psutil.Process().children(recursive=True)]
            peak = max(peak, sum(each.rss - getattr(each, "shared", 0) for each in usage))
        time.sleep(0.1)
    return peak / 1e9

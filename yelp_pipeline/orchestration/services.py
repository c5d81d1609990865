"""Start servers as child processes, watch them, and stop them all together."""

import math
import os
import shutil
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, Self, TypeVar

from yelp_pipeline.core.errors import PipelineError, Unavailable
from yelp_pipeline.orchestration import reaper

Result = TypeVar("Result")

LOOPBACK = "127.0.0.1"


class Services:
    """A context manager that stops its servers on exit, in the reverse order of their start."""

    def __init__(self, logs: Path) -> None:
        logs.mkdir(parents=True, exist_ok=True)
        self.logs = logs
        self.running: dict[str, subprocess.Popen[bytes]] = {}

    def __enter__(self) -> Self:
        self.reaper = subprocess.Popen(
            python_command("-m", reaper.__name__),
            stdin=subprocess.PIPE,
            text=True,
            start_new_session=True,
        )
        return self

    def __exit__(self, *_: object) -> None:
        self.reaper.communicate()
        for process in self.running.values():
            process.wait()

    def run(
        self, name: str, command: Sequence[str], env: Mapping[str, str], **options: Any
    ) -> None:
        """Run a command that ends by itself, such as a migration."""
        with self.log(name).open("wb") as log:
            status = subprocess.call(command, env=env, stdout=log, stderr=log, **options)
        if status:
            raise self.failure(name, status)

    def start(
        self, name: str, command: Sequence[str], env: Mapping[str, str], **options: Any
    ) -> None:
        self.log(name).write_bytes(b"")
        # Append mode lets `rotate_logs` empty the log while the server is writing to it.
        with self.log(name).open("ab") as log:
            streams: dict[str, Any] = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log}
            process = subprocess.Popen(
                command, env=env, start_new_session=True, **streams, **options
            )
        self.running[name] = process
        print(process.pid, file=self.reaper.stdin, flush=True)

    def wait_until(
        self, condition: Callable[[], Result | None], what: str, seconds: float = 300
    ) -> Result:
        """Poll `condition` and return its first true value. Raise if a server dies or time ends."""
        deadline = time.monotonic() + seconds
        while not (found := condition()):
            for name, process in self.running.items():
                if (status := process.poll()) is not None:
                    raise self.failure(name, status)
            if time.monotonic() > deadline:
                cause = f"Timed out after waiting {seconds:.0f} s for {what}."
                raise Unavailable(cause, f"The logs are in {self.logs}.")
            time.sleep(0.5)
        return found

    def watch(self, seconds: float) -> None:
        """Sleep for this long, but raise as soon as a server dies."""
        end = time.monotonic() + seconds
        self.wait_until(lambda: time.monotonic() > end, "the time to pass", math.inf)

    def log(self, name: str) -> Path:
        return self.logs / f"{name}.log"

    def rotate_logs(self) -> None:
        """Copy each server's log to NAME.log.1, and then empty it."""
        for log in map(self.log, self.running):
            shutil.copyfile(log, f"{log}.1")
            os.truncate(log, 0)

    def failure(self, name: str, status: int) -> Unavailable:
        return Unavailable(f"The {name} ended with status {status}.", f"See {self.log(name)}.")


def python_command(*arguments: str) -> list[str]:
    """A command for this interpreter. `-P` stops it from importing from the working folder."""
    return [sys.executable, "-P", *arguments]


def require_free_port(port: int, option: str) -> None:
    try:
        socket.create_server((LOOPBACK, port)).close()
    except OSError as error:
        cause = f"Port {port} is in use, or is not open to this user."
        raise PipelineError(
            cause, f"Stop what uses it, or choose another with {option}."
        ) from error


def free_ports(count: int) -> list[int]:
    servers = [socket.create_server((LOOPBACK, 0)) for _ in range(count)]
    ports = [server.getsockname()[1] for server in servers]
    for server in servers:
        server.close()
    return ports

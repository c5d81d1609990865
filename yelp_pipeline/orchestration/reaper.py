"""A process that outlives its parent just long enough to stop the parent's servers.

It reads session ids until its standard input closes, which happens however the parent ends, even
by SIGKILL. Sessions, because Airflow gives each task a process group of its own.
"""

import os
import sys
import time
from contextlib import suppress

import psutil

GRACE_SECONDS = 10


def members(session: int) -> list[psutil.Process]:
    found = []
    for process in psutil.process_iter():
        with suppress(OSError, psutil.Error):
            if os.getsid(process.pid) == session and process.status() != psutil.STATUS_ZOMBIE:
                found.append(process)
    return found


def stop(session: int, grace_seconds: float = GRACE_SECONDS) -> None:
    """Ask the session's processes to end, and kill those that are left after the grace."""
    deadline = time.monotonic() + grace_seconds
    asked: set[psutil.Process] = set()
    while running := members(session):
        for process in running:
            with suppress(psutil.NoSuchProcess):
                if time.monotonic() >= deadline:
                    process.kill()
                elif process not in asked:
                    process.terminate()
        asked.update(running)
        time.sleep(0.1)


if __name__ == "__main__":
    for line in reversed(sys.stdin.readlines()):
        stop(int(line))

"""A plugin that keeps the tests' files in memory, since a refresh waits for hundreds of flushes."""

import os
import shutil
import uuid
from pathlib import Path

import pytest

MEMORY = Path("/dev/shm")
NEEDED_BYTES = 8 * 10**9


def pytest_configure():
    has_room = MEMORY.is_dir() and shutil.disk_usage(MEMORY).free > NEEDED_BYTES
    # The wheel's test runs programs from its folder.
    if has_room and not os.statvfs(MEMORY).f_flag & os.ST_NOEXEC:
        os.environ.setdefault("PYTEST_DEBUG_TEMPROOT", str(MEMORY))


@pytest.fixture
def tmp_path(tmp_path):
    """Pytest reuses the name of a folder that it has removed, and MLflow caches stores by path."""
    (folder := tmp_path / uuid.uuid4().hex[:8]).mkdir()
    return folder

"""A plugin that divides the tests between pytest-xdist's workers, and shares what they build."""

import pytest

from yelp_pipeline.core.files import remove
from yelp_pipeline.core.locks import locked

SHARED_AIRFLOW = "up"
# A long group that started last would leave the other worker idle.
LONGEST_FIRST = [
    SHARED_AIRFLOW,
    "tests/system/test_cluster.py",
    "tests/system/test_upgrade.py",
    "tests/system/test_survival.py",
    "tests/system/test_owner.py",
    "tests/system/",
    # One worker compiles the kernels and builds the shared homes, which ingest's tests do not need.
    "tests/refresh/test_comparison.py",
    "tests/ingest/",
    "tests/refresh/",
    "tests/cli/",
    "tests/",
]


def group_of(item):
    """A group runs in order on one worker. It is a file, or all the tests of the shared `up`."""
    uses_up = {"up", "browser_visitor"} & set(item.fixturenames)
    return SHARED_AIRFLOW if uses_up else item.nodeid.partition("::")[0]


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    if hasattr(config, "workerinput"):
        items.sort(key=lambda item: [not group_of(item).startswith(each) for each in LONGEST_FIRST])
        for item in items:
            item.add_marker(pytest.mark.xdist_group(group_of(item)))


@pytest.fixture(scope="session")
def built_once(request, tmp_path_factory):
    """`built_once(name, build)` is a folder that `build` has filled, once for all the workers.

    A command writes to its home even to read it, so take a copy of a home before using it.
    """
    root = tmp_path_factory.getbasetemp()
    root = root.parent if hasattr(request.config, "workerinput") else root

    def folder_of(name, build):
        folder, done = root / f"shared-{name}", root / f"shared-{name}.done"
        with locked(done.with_suffix(".lock")):
            if not done.exists():
                remove(folder)
                folder.mkdir()
                build(folder)
                done.touch()
        return folder

    return folder_of

"""Killed processes and a full disk."""

import json
import re
import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.scenario import FIRST_AS_OF, manifest_of
from tests.system.doomed import kill
from yelp_pipeline.refresh.graph import STEPS, levels

pytestmark = pytest.mark.system


@contextmanager
def watched_by_a_reader(scenario):
    """Yields a list that will hold the releases that the reader saw, in order."""
    seen, stop = [], scenario.root / "stop"
    command = [sys.executable, Path(__file__).with_name("reader.py"), scenario.home.root, stop]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as reader:
        try:
            yield seen
        finally:
            stop.touch()
        output = reader.communicate()[0]
    assert reader.returncode == 0
    seen.extend(json.loads(output))


def test_a_run_that_is_killed_in_every_step_ends_as_an_undisturbed_one(first, second_release):
    first.ask("ingest", "--source", first.batch(since=FIRST_AS_OF))
    before = first.live.id, first.aliases()
    steps = [name for level in levels(STEPS) for name in level]
    steps.insert(steps.index("gate_sentiment"), "registered")

    with watched_by_a_reader(first) as seen:
        for point in ("snapshot", *steps, "committed", "journalled"):
            kill(first, point, "run")
            assert (first.live.id, first.aliases()) == before
        kill(first, "one_alias_moved", "run")
        outcome = first.ask("run")

    assert seen == [before[0], outcome["release_id"]]
    assert first.lists() == second_release.lists()
    assert first.aliases() == manifest_of(first.live)["model_versions"] == second_release.aliases()
    assert not list(first.home.root.rglob("*.partial"))


@pytest.mark.parametrize("point", ["switched", "pruned"])
def test_a_run_that_is_killed_after_the_switch_is_completed(first, second_release, point):
    kill(first, point, "run", "--source", first.batch(since=FIRST_AS_OF))
    assert first.lists() == second_release.lists()
    assert "Nothing has changed" in first.ask("run")["reason"]
    assert first.aliases() == second_release.aliases()


def test_a_killed_rollback_is_completed_and_holds(second, first_release):
    kill(second, "journalled", "rollback")
    assert not second.ask("run")["live"]
    assert (second.lists(), second.aliases()) == (first_release.lists(), first_release.aliases())


@pytest.fixture
def small_disk(tmp_path):
    (folder := tmp_path / "disk").mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", "size=1g", "tmpfs", folder]
    if sys.platform != "linux" or subprocess.run(mount, capture_output=True).returncode:
        pytest.skip("filling a disk needs the right to mount a small one")
    yield folder
    subprocess.run(["umount", "--lazy", folder], check=True)


def test_a_full_disk_is_named_and_loses_nothing(first_release, second_release, small_disk):
    def leave_free(size):
        options = f"remount,size={shutil.disk_usage(small_disk).used + size}"
        subprocess.run(["mount", "-o", options, small_disk], check=True)

    scenario = first_release.copy(small_disk)
    program = Path(sys.executable).with_name("yelp-pipeline")
    command = [
        program,
        "run",
        "--home",
        scenario.home.root,
        "--source",
        scenario.batch(FIRST_AS_OF),
    ]
    for free in (0, 300_000, 2_000_000, 4_000_000, 12_000_000):
        leave_free(free)
        ended = subprocess.run(command, capture_output=True, text=True)
        assert re.search("Error: (The disk is full|The refresh needs about)", ended.stderr)
        assert "Traceback" not in ended.stderr
        assert scenario.lists() == first_release.lists()
    # A refresh with little room is refused. The last began, and its models filled the disk.
    assert "The disk is full" in ended.stderr and "Retraining" in ended.stderr

    leave_free(10**9)
    subprocess.run(command, check=True)
    assert scenario.lists() == second_release.lists()

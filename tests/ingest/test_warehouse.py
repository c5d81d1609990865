"""The warehouse beside other processes, crashes and a full disk."""

import json
import resource
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor, wait
from datetime import date
from pathlib import Path

import duckdb
import pytest

from yelp_pipeline.core import sql
from yelp_pipeline.core.errors import NoData, PipelineError, Unavailable
from yelp_pipeline.ingest import locking, warehouse

PROGRAM = Path(sys.executable).with_name("yelp-pipeline")


def start_ingest(site, *arguments, **options):
    command = [PROGRAM, "ingest", "--json", "--home", site.home.root, *arguments]
    pipe = subprocess.PIPE
    return subprocess.Popen(command, stdout=pipe, stderr=pipe, text=True, **options)


def test_reading_needs_reviews(site):
    with pytest.raises(NoData), warehouse.reading(site.home):
        pass
    site.deliver([site.business(1)])
    with pytest.raises(NoData), warehouse.reading(site.home):
        pass


def test_the_state_follows_a_file_restored_from_a_backup(site):
    site.deliver([site.review(1)])
    before = site.state
    assert (before.newest_review, before.synthetic) == (date(2020, 1, 2), False)
    backup = shutil.copy2(site.home.warehouse, site.files / "backup")
    site.deliver([site.review(2)])
    shutil.copy2(backup, site.home.warehouse)
    assert site.state == before


def test_a_newer_format_or_another_file_is_refused(site):
    site.deliver([site.review(1)])
    with duckdb.connect(site.home.warehouse) as connection:
        connection.execute("UPDATE ledger.format SET version = version + 1")
    with pytest.raises(PipelineError, match=r"format version 4.*Upgrade"):
        site.deliver([site.review(2)])
    with pytest.raises(PipelineError, match="format version 4"), warehouse.reading(site.home):
        pass
    site.home.warehouse.write_bytes(b"not a database" * 1000)
    with pytest.raises(PipelineError, match="is damaged"):
        site.deliver([site.review(2)])


def test_ingest_waits_for_a_refresh_that_is_reading(site):
    site.deliver([site.review(1)])
    with ThreadPoolExecutor(1) as pool:
        with warehouse.reading(site.home) as connection:
            ingest = pool.submit(site.deliver, [site.review(2)])
            assert not wait([ingest], timeout=0.5).done
            assert connection.sql("SELECT count(*) FROM warehouse.reviews").fetchall() == [(1,)]
            assert len(site.state.batches) == 1
        assert ingest.result().changed


def test_a_notebook_that_holds_the_file_is_named(site, monkeypatch):
    monkeypatch.setattr(locking, "ATTACH_WAIT_SECONDS", 0.1)
    site.deliver([site.review(1)])
    code = "import duckdb, sys; held = duckdb.connect(sys.argv[1]); print(flush=True); input()"
    command = [sys.executable, "-c", code, site.home.warehouse]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as notebook:
        notebook.stdout.readline()
        with pytest.raises(Unavailable, match=rf"PID {notebook.pid}.*Close the notebook"):
            site.deliver([site.review(2)])
        assert len(site.state.batches) == 1
        notebook.communicate(b"\n")
    assert site.deliver([site.review(2)]).changed


@pytest.mark.system
@pytest.mark.parametrize("replace", [[], ["--replace"]], ids=["merge", "replace"])
def test_a_kill_at_any_point_leaves_all_of_the_batch_or_none(site, replace):
    site.deliver([site.review(0), site.review(1)])
    source = site.write("big.json", [site.review(n, useful=5) for n in range(1, 130_000)])
    whole = 129_999 if replace else 130_000
    target = site.home.scratch / "ingest/warehouse.duckdb" if replace else site.home.warehouse
    moments = {
        "staging": lambda batch: target.exists() and target.stat().st_size > 5_000_000,
        "validated": lambda batch: (site.home.validation / f"batch-{batch}/index.html").exists(),
        "committing": lambda batch: (
            sql.wal_path(target).exists() and (site.home.validation / f"batch-{batch}").exists()
        ),
    }
    for batch, has_come in enumerate(moments.values(), 2):
        with start_ingest(site, "--source", source, *replace) as process:
            while process.poll() is None and not has_come(batch):
                time.sleep(0.001)
            process.kill()
        [count] = site.column("SELECT count(*) FROM reviews")
        assert (count, site.state.batches[-1]["id"] > 1) in [(2, False), (whole, True)]
    site.ingest(source, bool(replace))
    assert site.column("SELECT count(*) FROM reviews") == [whole]


@pytest.mark.system
@pytest.mark.parametrize("rows", [30_000, 130_000], ids=["at the commit", "while staging"])
def test_a_disk_that_fills_up_loses_nothing(site, rows):
    site.deliver([site.review(0)])
    before = site.tables(), site.state
    source = site.write("big.json", [site.review(n, text=f"{n} " * 30) for n in range(rows)])
    room = site.home.warehouse.stat().st_size + 1_000_000

    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))

    process = start_ingest(site, "--source", source, preexec_fn=limit_files)
    _, errors = process.communicate()
    assert process.returncode == 1
    assert "The disk is full" in errors and "Traceback" not in errors
    assert (site.tables(), site.state) == before
    output, _ = start_ingest(site, "--source", source).communicate()
    assert json.loads(output)["files"][0]["new"] == rows - 1


def test_a_warehouse_copied_into_a_new_home_survives_a_replace_and_its_undo(site, new_site):
    site.deliver([site.review(1)])
    moved = new_site()
    moved.home.root.mkdir()
    shutil.copy2(site.home.warehouse, moved.home.warehouse)
    moved.undo(moved.deliver([site.review(2)], replace=True))
    assert moved.state and moved.state.checksums == site.state.checksums

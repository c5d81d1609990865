import os
import tempfile
import threading
from contextlib import contextmanager
from pathlib import Path

import pytest

from yelp_pipeline.core.errors import PipelineError, Unavailable
from yelp_pipeline.ingest import locking
from yelp_pipeline.ingest.errors import Refused
from yelp_pipeline.ingest.inbox import take_inbox
from yelp_pipeline.settings import load_settings


@pytest.fixture
def site(new_site):
    site = new_site(inbox_quiet_seconds=0.2, wait_seconds=0)
    site.files = site.home.inbox
    return site


def names(folder):
    return sorted(path.name for path in folder.rglob("*") if path.is_file())


def test_a_refused_delivery_does_not_hold_up_the_next(site):
    assert take_inbox(site.settings) is None
    site.write("cut.json", "[{")
    with pytest.raises(Refused, match="The files are in"):
        take_inbox(site.settings)
    [reason] = site.files.glob("refused/*/reason.txt")
    assert "cut.json is cut short" in reason.read_text()
    site.write("day/reviews.json", [site.review(1)])
    site.write("businesses.json", [site.business(1)])
    site.write("stalled.zip.crdownload", "PK")
    assert [file.new for file in take_inbox(site.settings).files] == [1, 1]
    assert names(site.files / "done") == ["businesses.json", "reviews.json"]
    assert {path.name for path in site.files.iterdir()} == {
        "done",
        "refused",
        "stalled.zip.crdownload",
    }
    assert take_inbox(site.settings) is None


def test_nothing_is_taken_while_a_file_is_being_copied(new_site):
    site = new_site(inbox_quiet_seconds=1)
    site.files, copied = site.home.inbox, threading.Event()
    site.write("businesses.json", [site.business(1)])

    def copy():
        while not copied.wait(0.02):
            with (site.files / "reviews.json").open("a") as file:
                file.write("\n")

    copier = threading.Thread(target=copy)
    copier.start()
    try:
        assert take_inbox(site.settings) is None
    finally:
        copied.set()
        copier.join()
    assert names(site.files) == ["businesses.json", "reviews.json"]


def test_files_wait_out_a_busy_warehouse(site):
    path = site.write("reviews.json", [site.review(1)])
    with locking.read_write_lock(site.home, write=False, seconds=0), pytest.raises(Unavailable):
        take_inbox(site.settings)
    assert path.exists()
    assert take_inbox(site.settings).changed


@contextmanager
def without_privileges():
    user = os.geteuid()
    os.seteuid(user or 65534)
    try:
        yield
    finally:
        os.seteuid(user)


@pytest.mark.parametrize("mode", [0o555, 0o000])
def test_a_folder_that_could_not_be_moved_is_not_ingested(mode):
    # Only its owner may enter pytest's temporary folder.
    with without_privileges(), tempfile.TemporaryDirectory() as home:
        settings = load_settings(home=Path(home), ingest={"inbox_quiet_seconds": 0})
        folder = settings.paths.inbox / "copied"
        folder.mkdir(parents=True)
        (folder / "a.json").write_text('{"business_id": "b1", "name": "Soup Hut"}')
        folder.chmod(mode)
        with pytest.raises(PipelineError, match=r"may not read or empty .*copied.*chown -R"):
            take_inbox(settings)
        assert not settings.paths.warehouse.exists()

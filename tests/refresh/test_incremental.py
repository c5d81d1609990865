"""A refresh reuses what has not changed, and publishes what a run from nothing would."""

import random
import shutil
from collections import namedtuple
from datetime import UTC, datetime, timedelta

import pandas as pd

from tests.scenario import FIRST_AS_OF, write_tables
from yelp_pipeline.core import files
from yelp_pipeline.ingest.load import ingest
from yelp_pipeline.monitoring.status import status
from yelp_pipeline.recommend import carried
from yelp_pipeline.refresh.operations import apply_closures
from yelp_pipeline.release import disk
from yelp_pipeline.release.reader import TABLES
from yelp_pipeline.settings import Settings
from yelp_pipeline.snapshot import segments


def table(scenario, name):
    rows = pd.read_parquet(scenario.live.parquet(name))
    return rows.drop(columns="release_id", errors="ignore")


def lists(scenario):
    rows = table(scenario, "recommendations").groupby("user_id")
    return {user: own.drop(columns="user_id").to_numpy().tolist() for user, own in rows}


def from_nothing(scenario, folder):
    """The same warehouse and champions, with nothing to reuse."""
    fresh = scenario.copy(folder)
    for lost in (fresh.home.published, fresh.home.outputs, fresh.home.runs):
        shutil.rmtree(lost)
    fresh.ask("run", "--no-retrain")
    assert fresh.live.manifest.model_versions == scenario.live.manifest.model_versions
    return fresh


def random_delivery(rng, reviews, name, folder):
    """Late reviews of any date, and edits of the text, stars or votes of stored ones."""
    late = [
        row | {"review_id": f"{name}-{at}", "user_id": rng.choice(reviews)["user_id"]}
        for at, row in enumerate(rng.sample(reviews, 8))
    ]
    edits = [
        row | rng.choice([{"text": rng.choice(reviews)["text"]}, {"useful": 9}, {"stars": 3}])
        for row in rng.sample(reviews, 12)
    ]
    return write_tables(folder / name, {"review": late + edits})


def test_after_random_changes_the_tables_are_those_of_a_run_from_nothing(
    first, tmp_path, monkeypatch
):
    monkeypatch.setattr(segments, "MAX_TEXTS", 1000)
    rng, batches = random.Random(16), []
    reviews = [row for row in first.rows("review") if row["date"] < FIRST_AS_OF]
    for step in range(3):
        for change in range(2):
            first.ask(
                "ingest", "--source", random_delivery(rng, reviews, f"{step}{change}", tmp_path)
            )
            batches.append(2 + 2 * step + change)
        if step:
            first.ask("ingest", "--undo", batches.pop(rng.randrange(len(batches) - 2)))
        first.ask("run", "--no-retrain")

    fresh = from_nothing(first, tmp_path / "fresh")
    for name in TABLES:
        pd.testing.assert_frame_equal(table(first, name), table(fresh, name), check_exact=True)


def test_only_users_without_new_activity_keep_lists_and_only_lists_that_hold(
    first, tmp_path, monkeypatch
):
    monkeypatch.setattr(carried, "MIN_USERS", 0)
    monkeypatch.setattr(files, "MAX_COPY_BYTES", 0)
    earlier, before, [closing] = first.live, lists(first), first.most_listed(1)
    day = first.batch(since=FIRST_AS_OF, until="2021-07-05")
    active = set(pd.read_json(day / "review.json", lines=True)["user_id"])
    first.ask("ingest", "--source", first.set_open(False, closing))
    first.ask("run", "--source", day, "--no-retrain")
    after, anew = lists(first), lists(from_nothing(first, tmp_path / "fresh"))

    def ranking(rows):
        return [row[:3] for row in rows]

    kept = {user for user in before if ranking(after[user]) == ranking(before[user])}
    assert after.keys() == anew.keys() and len(kept) > len(before) / 10
    assert active and all(after[user] == anew[user] for user in active | after.keys() - kept)
    assert closing not in first.served()
    [texts] = earlier.lookup("snapshot").glob("texts/*")
    assert texts.samefile(first.live.lookup("snapshot") / "texts" / texts.name)

    first.ask(
        "run", "--source", first.batch(since="2021-07-05", until="2021-07-12"), "--no-retrain"
    )
    assert not (first.live.lookup("carry") / carried.NUMBERS).exists()


def test_a_refresh_that_would_not_fit_says_so_before_it_starts(first, monkeypatch):
    usage, live = namedtuple("usage", "free")(100_000), first.live.id
    monkeypatch.setattr(shutil, "disk_usage", lambda path: usage)
    message = first.refuse("run", "--source", first.batch(since=FIRST_AS_OF))
    assert "GB of disk" in message and "Nothing was started" in message
    assert first.live.id == live and len(list(first.home.outputs.glob("tokens-*[!k]"))) == 1


def test_scheduled_refreshes_wait_only_as_long_as_the_disk_budget_needs(first_release):
    home, live = first_release.home, first_release.live
    assert disk.gathering_until(first_release.settings) is None
    paths = [path for path in live.folder.rglob("*") if path.is_file()]
    whole_gb = sum(path.stat().st_size for path in paths) / 1e9
    assert whole_gb < first_release.ask("status")["disk"]["used_gb"]

    due = disk.gathering_until(Settings(home=home.root, retention={"grace_gb": 4 * whole_gb}))
    assert timedelta(hours=4) < due - datetime.now(UTC) < timedelta(hours=6)


def test_while_deliveries_are_gathered_a_dismissal_waits_and_a_closure_does_not(first):
    settings = Settings(home=first.home.root, retention={"grace_gb": 0.001})
    (user, _, dismissed, *_), live = first.lists()[0], first.live.id
    row = {"user_id": user, "business_id": dismissed, "dismissed": True, "synthetic": True}
    ingest(settings, write_tables(first.root / "dismissal", {"dismissal": [row]}))
    apply_closures(settings, only_if_urgent=True)
    assert first.live.id == live and status(settings)["healthy"]

    [closing] = set(first.most_listed(1)) - {dismissed}
    ingest(settings, first.set_open(False, closing))
    apply_closures(settings, only_if_urgent=True)
    assert closing not in first.served()
    assert dismissed not in [row[2] for row in first.lists() if row[0] == user]

"""Whatever the owner does, in any order, the home keeps its promises.

`OWNER_EXAMPLES` and `OWNER_STEPS` make the run longer, and `OWNER_SEED` makes it another one.
"""

import json
import os
import shutil
import tempfile
from collections import Counter
from itertools import count, pairwise
from pathlib import Path

import duckdb
import pytest
from hypothesis import HealthCheck, Phase, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from tests.scenario import FIRST_AS_OF, Scenario, contents, manifest_of, write_tables
from yelp_pipeline.core.files import checksum, remove
from yelp_pipeline.ingest import warehouse

pytestmark = [pytest.mark.system, pytest.mark.timeout(0)]

PERIODS = list(pairwise([FIRST_AS_OF, "2021-07-04", "2021-08-01", "2021-09-15", "2021-11-01", "9"]))
SETTINGS = [
    {},
    {"YELP_PIPELINE_RESTAURANTS__TOPICS": "5"},
    {"YELP_PIPELINE_LISTS__POOL_SIZE": "30", "YELP_PIPELINE_LISTS__VARIETY": "0.3"},
    {"YELP_PIPELINE_LISTS__RECOMMENDER": "item_neighbours"},
    {"YELP_PIPELINE_TRAINING__REQUIRE_APPROVAL": "true"},
]
RUNS = [
    (),
    (),
    ("--retrain",),
    ("--go-live", "--accept"),
    ("--as-of", "2021-03-01"),
    ("--as-of", "2040-01-01"),
]
FOLDERS = ["state", "outputs", "runs", "mlflow", "mlflow/artifacts", "published", "validation"]
# Retention must get its chance to remove the wrong thing.
SHORT_RETENTION = {
    "YELP_PIPELINE_RETENTION__RELEASES": "2",
    "YELP_PIPELINE_RETENTION__MODEL_VERSIONS": "1",
    "YELP_PIPELINE_RETENTION__GRACE_HOURS": "0",
}
QUOTES = """SELECT user_id, review_id FROM restaurant_aspects JOIN review_scores
    USING (review_id) GROUP BY ALL ORDER BY review_id LIMIT 4"""
places = st.integers(0, 3)


class Owner(RuleBasedStateMachine):
    """It keeps its own account of what must not be served, and of what `status` must say."""

    def __init__(self, start, parent, played):
        super().__init__()
        self.root, self.numbers, self.played = Path(tempfile.mkdtemp(dir=parent)), count(), played
        self.scenario, self.places = start.copy(self.root / "start"), start.most_listed(4)
        self.outside = {start.root: contents(start.root)}
        self.settings, self.periods, self.blocked = {}, list(PERIODS), set()
        self.batches = {1: {}}
        """For each batch in force, whether it says that a place, or a flag's row, may be served."""
        self.replaced = []
        """The batches that were in force before each replace, after its own number."""
        self.lost, self.has_failed, self.is_held = set(), False, False
        self.forgotten = set()
        quotes = start.live.connect().sql(QUOTES).fetchall()
        self.users = [user_id for user_id, _ in quotes]
        self.flags = {
            "review": [{"review_id": review_id} for _, review_id in quotes[::-1]],
            "business": [{"business_id": each} for each in self.places],
            "dismissal": [{"user_id": row[0], "business_id": row[2]} for row in start.lists()[:4]],
        }

    def teardown(self):
        shutil.rmtree(self.root)

    def command(self, name, *arguments):
        """Its JSON answer, or None if it was refused with a cause that the pipeline foresaw."""
        result = self.scenario.invoke(
            name, "--json", *arguments, env=SHORT_RETENTION | self.settings
        )
        assert "Unexpected" not in result.output, result.output
        assert result.exit_code == 0 or isinstance(result.exception, SystemExit), result.output
        self.played[name, result.exit_code] += name != "status"
        return json.loads(result.stdout) if result.stdout else None

    def ingest(self, source, *options, says=None):
        report = self.command("ingest", "--source", source, *options)
        assert report
        if report["batch_id"]:
            self.batches[report["batch_id"]] = says or {}
        return report["batch_id"]

    @property
    def withheld(self):
        """The closed places, and the ids of each deletion or dismissal as (column, id) pairs."""
        earlier = [batches for _, batches in self.replaced]
        said = [batches[each] for batches in [*earlier, self.batches] for each in sorted(batches)]
        latest = {place: is_open for says in said for place, is_open in says.items()}
        return {place for place, is_open in latest.items() if not is_open}

    @precondition(lambda self: self.periods)
    @rule(shuffled=st.sampled_from([False, False, True]))
    def deliver_reviews(self, shuffled):
        self.ingest(self.scenario.batch(*self.periods.pop(0), shuffled=shuffled))

    @rule(place=places, is_open=st.sampled_from([False, False, True]))
    def close_or_reopen(self, place, is_open):
        """The same change gives the same file, so this also repeats files."""
        business_id, batches = self.places[place], set(self.batches)
        source = self.scenario.set_open(is_open, business_id)
        self.ingest(source, *["--accept"] * is_open, says={business_id: is_open})
        if set(self.batches) == batches:
            assert (business_id in self.withheld) != is_open

    @initialize(choice=places)
    def withhold_one_of_each(self, choice):
        """So that even a short run has something to break with every later step."""
        rows = {kind: flag_rows(kind, ids[choice], True) for kind, ids in self.flags.items()}
        source = write_tables(self.scenario.root / "flags", rows)
        self.ingest(source, says={tuple(ids[choice].items()): False for ids in self.flags.values()})
        self.forget(choice)

    @rule(
        kind=st.sampled_from(["review", "business", "dismissal"]),
        choice=places,
        is_set=st.sampled_from([True, True, False]),
    )
    def delete_dismiss_or_take_back(self, kind, choice, is_set):
        ids = self.flags[kind][choice]
        tables = {kind: flag_rows(kind, ids, is_set)}
        source = write_tables(self.scenario.root / f"{kind}-{choice}-{is_set}", tables)
        key = tuple(ids.items())
        self.ingest(source, *["--accept"] * (not is_set), says={key: not is_set})
        assert (key in self.withheld) == is_set

    @rule(choice=places)
    def forget(self, choice):
        assert self.command("forget", "--", self.users[choice])
        self.forgotten.add(self.users[choice])

    @rule(mentions_closures=st.booleans())
    def replace(self, mentions_closures):
        tables = {name: self.scenario.rows(name) for name in ("business", "user", "tip")}
        tables["review"] = [
            row for row in self.scenario.rows("review") if row["date"] < FIRST_AS_OF
        ]
        for row in tables["business"]:
            if row["business_id"] in self.places and not mentions_closures:
                del row["is_open"]
        source = write_tables(self.scenario.root / f"whole-{mentions_closures}", tables)
        earlier, self.batches = self.batches, {}
        says = dict.fromkeys(self.places, True) if mentions_closures else {}
        self.replaced.append((self.ingest(source, "--replace", says=says), earlier))
        self.periods = list(PERIODS)

    @precondition(lambda self: len(self.batches) > 1 or self.replaced)
    @rule(choice=st.integers(0, 5))
    def undo(self, choice):
        first, *later = sorted(self.batches)
        batch = later[choice % len(later)] if later else first
        assert self.command("ingest", "--undo", batch)
        del self.batches[batch]
        if not later:
            _, self.batches = self.replaced.pop()

    @rule(chosen=st.sampled_from(SETTINGS))
    def change_settings(self, chosen):
        self.settings = chosen

    @rule(options=st.sampled_from(RUNS))
    def run(self, options):
        before = self.live_id()
        outcome = self.command("run", *options)
        if outcome and outcome["live"]:
            assert self.live_id() == outcome["release_id"]
            self.lost, self.has_failed = set(), False
            assert self.command("status", "--full")["healthy"]
        else:
            assert self.live_id() == before
            self.has_failed |= not outcome
            if outcome and "2021-03-01" not in options and self.data_is_unpublished():
                self.has_failed = True
            self.lost -= {"mlflow", "mlflow/artifacts"}

    @precondition(lambda self: self.periods)
    @rule()
    def deliver_and_run(self):
        self.deliver_reviews(shuffled=False)
        self.run(())

    @rule(place=places)
    def block_or_unblock(self, place):
        business_id = self.places[place]
        if self.command("unblock" if business_id in self.blocked else "block", business_id):
            self.blocked ^= {business_id}
        else:
            assert "published" in self.lost

    @rule()
    def roll_back(self):
        if self.command("rollback"):
            self.is_held = True
            self.lost.discard("mlflow")

    # Without the condition, most steps would go to a command that has nothing to do.
    @precondition(lambda self: self.is_held or "mlflow" in self.lost)
    @rule()
    def resume(self):
        self.is_held = False
        if self.command("resume") is not None:
            self.lost.discard("mlflow")

    @rule(keep_original=st.booleans(), name=st.sampled_from(["plain", "a%20b"]))
    def move(self, keep_original, name):
        old, new = self.scenario, self.root / f"{name}-{next(self.numbers)}"
        self.scenario = (
            old.copy(new) if keep_original else Scenario(old.source, old.root.rename(new))
        )
        self.outside[old.root] = contents(old.root)

    @rule(folder=st.sampled_from(FOLDERS))
    def lose(self, folder):
        remove(self.scenario.home.root / folder)
        self.lost.add(folder)
        if "mlflow" in self.lost:
            # A whole registry is restored with its files.
            self.lost.discard("mlflow/artifacts")
        # The record of a failure goes with its folder. Data that it left unpublished still shows.
        self.has_failed &= folder != "state" or self.data_is_unpublished()

    def live_id(self):
        current = self.scenario.home.current
        return current.resolve().name if current.exists() else None

    def data_is_unpublished(self):
        data = warehouse.state(self.scenario.home)
        return (
            bool(self.live_id())
            and manifest_of(self.scenario.live)["inputs"]["data"] != data.digest
        )

    @invariant()
    def the_live_release_is_whole_and_serves_nothing_that_is_excluded(self):
        if not self.live_id():
            assert "published" in self.lost
            return
        folder = self.scenario.home.current.resolve()
        manifest = json.loads((folder / "manifest.json").read_text())
        for name, table in manifest["tables"].items():
            assert checksum(folder / f"{name}.parquet") == table["checksum"]
        with duckdb.connect(folder / "recommendations.duckdb", read_only=True) as database:
            lengths = "SELECT DISTINCT count(*) FROM recommendations GROUP BY user_id"
            assert database.sql(lengths).fetchall() == [(10,)]
            flagged = [dict(key) for key in self.withheld if isinstance(key, tuple)]
            for ids in [*flagged, *({"user_id": each} for each in self.forgotten)]:
                assert not tables_with(database, manifest["tables"], ids), ids
            orphans = "FROM restaurant_aspects ANTI JOIN review_scores USING (review_id)"
            assert not database.sql(f"{orphans} WHERE quote IS NOT NULL").fetchall()
        assert not self.scenario.served() & (self.blocked | self.withheld)

    @invariant()
    def status_tells_the_truth(self):
        status = self.command("status")
        assert (status["live"] and status["live"]["release_id"]) == self.live_id()
        assert set(status["blocked"]) == self.blocked
        if self.has_failed or self.lost & {"published", "mlflow", "mlflow/artifacts"}:
            assert not status["healthy"]
        elif not self.lost and not status["last_failure"]:
            assert status["healthy"], status["problems"]

    @invariant()
    def nothing_outside_the_home_has_changed(self):
        for folder, before in self.outside.items():
            assert contents(folder) == before
        assert set(self.root.iterdir()) <= {self.scenario.root, *self.outside}


def flag_rows(kind, ids, is_set):
    return [ids | {"dismissed" if kind == "dismissal" else "deleted": is_set}]


def tables_with(database, tables, ids):
    """The tables in which a row has all these ids. A user may review what they have dismissed."""
    condition = " AND ".join(f"{column} = ${column}" for column in ids)
    return [
        table
        for table in (tables if len(ids) == 1 else ["recommendations"])
        if ids.keys() <= set(database.table(table).columns)
        and database.execute(f"FROM {table} WHERE {condition} LIMIT 1", ids).fetchall()
    ]


def test_the_home_survives_its_owner(first_release, tmp_path):
    played = Counter()
    limits = settings(
        max_examples=int(os.environ.get("OWNER_EXAMPLES", 4)),
        stateful_step_count=int(os.environ.get("OWNER_STEPS", 15)),
        deadline=None,
        database=None,
        # Each step takes seconds, so shrinking a failure would take hours.
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    machine = seed(int(os.environ.get("OWNER_SEED", 0)))(
        lambda: Owner(first_release, tmp_path, played)
    )
    run_state_machine_as_test(machine, settings=limits)
    print("Commands played, by exit code:", dict(+played))
    assert played["run", 0] and played["ingest", 0]

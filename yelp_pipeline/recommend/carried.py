"""Carrying lists forward: a user with no new activity keeps their ranking for a few days.

`find_unchanged` decides who may, once for a refresh. Each shard then takes its rows from
`CarriedLists`, which drops any list that would break a rule today. Everyone else is ranked anew.
"""

from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from yelp_pipeline.core import sql
from yelp_pipeline.core.files import read_json, write_json
from yelp_pipeline.core.parallel import parallel_map
from yelp_pipeline.recommend.lists.builder import SCHEMA, ListBuilder, with_columns
from yelp_pipeline.snapshot.tables import Snapshot

# Ranking fewer users takes seconds, which is not worth any loss of freshness.
MIN_USERS = 100_000
# A change of more than this share of the reviews is a new history, and not a few more days.
MAX_CHANGE = 0.05
RECORD, NUMBERS = "last_full_ranking.json", "numbers.npz"


def find_unchanged(snapshot: Snapshot, earlier: Path | None, days: int, folder: Path) -> None:
    """Write how the users and restaurants that have not changed were numbered before.

    `earlier` is the `lookup` folder of a release with the same models and rules, if there is one.
    """
    record = {"as_of": snapshot.as_of, "reviews": snapshot.review_count}
    if earlier and snapshot.user_count >= MIN_USERS:
        last, before = read_json(earlier / "carry" / RECORD), Snapshot(earlier / "snapshot")
        age = (snapshot.as_of - date.fromisoformat(last["as_of"])).days
        change = abs(snapshot.review_count / last["reviews"] - 1)
        if before.as_of <= snapshot.as_of and age < days and change <= MAX_CHANGE:
            users, businesses = _new_numbers(before, snapshot)
            np.savez(folder / NUMBERS, users=users, businesses=businesses)
            record = last
    write_json(folder / RECORD, record)


def _new_numbers(before: Snapshot, now: Snapshot) -> list[np.ndarray]:
    """By earlier number, today's number of each user and restaurant, or -1 after any change."""
    connection = sql.connect()
    for name in ("users", "businesses", "reviews", "tips"):
        sql.add_view(connection, f"old_{name}", before.folder / f"{name}.parquet")
        sql.add_view(connection, f"new_{name}", now.folder / f"{name}.parquet")
    connection.execute(sql.script(__file__, "carried"))
    numbers = []
    for name, count in {"users": before.user_count, "businesses": before.restaurant_count}.items():
        old, new = connection.sql(f"FROM same_{name} WHERE earlier < {count}").fetchnumpy().values()
        numbers.append(np.full(count, -1, np.int32))
        numbers[-1][old] = new
    return numbers


@dataclass
class CarriedLists:
    files: list[Path]
    """The earlier release's candidates."""
    users: np.ndarray
    businesses: np.ndarray

    @classmethod
    def load(cls, unchanged: Path, earlier: Path | None) -> Self | None:
        """From what `find_unchanged` wrote for this `earlier` folder. None if nobody is carried."""
        if not earlier or not (unchanged / NUMBERS).exists():
            return None
        with np.load(unchanged / NUMBERS) as numbers:
            return cls(sorted(earlier.glob("lists_*/candidates.parquet")), **numbers)

    def rows(self, builder: ListBuilder, audience: pd.DataFrame) -> pa.Table:
        """The audience's earlier lists that still hold, with today's numbers and stars."""
        state, rating = builder.state, builder.rating
        assert rating, "a shard's lists are made with the served rating model"
        home = np.full(len(state.tables["users"]) + 1, -1)
        home[audience["user"]] = audience["metro"]
        # A restaurant that has changed or gone is number -1, and is in no metro.
        metro = state.column("catalogue", "metro")
        metro = np.append(np.where(state.column("catalogue", "is_candidate"), metro, -1), -1)
        businesses = np.where(self.businesses < len(metro) - 1, self.businesses, -1)
        is_wanted, is_broken = home[self.users] >= 0, np.zeros(len(home), bool)

        def renumber(place: tuple[Path, int]) -> pa.Table:
            rows = _read_group(*place, is_wanted)
            user, business = self.users[rows["user"]], businesses[rows["business"]]
            cited = rows["like_business"].fill_null(-1).to_numpy()
            liked, stars = np.where(cited < 0, -1, businesses[cited]), rating.stars(user, business)
            holds = (metro[business] == home[user]) & (stars >= np.float64(builder.rules.min_stars))
            holds &= pc.equal(rows["source"], "personal").to_numpy() & ((cited < 0) | (liked >= 0))
            is_broken[user[~holds]] = True
            changed = {"user": user, "business": business, "like_business": liked}
            return with_columns(rows, predicted_stars=stars, **changed)

        counts = {path: pq.read_metadata(path).num_row_groups for path in self.files}
        groups = [(path, group) for path in self.files for group in range(counts[path])]
        rows = pa.concat_tables([SCHEMA.empty_table(), *parallel_map(renumber, groups)])
        return rows.filter(~is_broken[rows["user"].to_numpy()])


def _read_group(path: Path, group: int, is_wanted: np.ndarray) -> pa.Table:
    """The wanted users' rows. Most groups have none, which one column is enough to tell."""
    with pq.ParquetFile(path) as file:
        wanted = is_wanted[file.read_row_group(group, ["user"])["user"].to_numpy()]
        if not wanted.any():
            return SCHEMA.empty_table()
        return file.read_row_group(group, use_threads=False).filter(wanted)

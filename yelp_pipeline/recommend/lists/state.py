"""The tables that the rules of a list read, as of one day.

catalogue     A row for each restaurant, with `is_candidate`, `chain`, `cuisine` and `popularity`.
user_metros   user, metro, preference, reviews, by_friends. Everyone who can be placed in a metro.
visited       user, business. The restaurants that each user has reviewed.
friend_picks  user, business, friends, rank. For users who are known only through their friends.
users         user, user_id.
"""

from dataclasses import dataclass
from datetime import date
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd
import pyarrow as pa

from yelp_pipeline.core import sql
from yelp_pipeline.snapshot.tables import Snapshot

# Sorted, so that NumPy can index by number and a look-up of one user skips most of a file.
QUERIES = {
    "catalogue": "FROM catalogue ORDER BY business",
    "user_metros": "FROM user_metros ORDER BY user, preference",
    "visited": "FROM visited ORDER BY user, business",
    "friend_picks": "FROM friend_picks ORDER BY user, rank",
    "users": "SELECT user, user_id FROM users",
}


def add_catalogue(connection: sql.Connection, day: date) -> None:
    connection.execute("SET VARIABLE day = ?", [day])
    connection.execute(sql.script(__file__, "catalogue"))


@dataclass(frozen=True)
class ListState:
    tables: dict[str, pa.Table]

    @classmethod
    def build(cls, snapshot: Snapshot, day: date, dishes: Path | None = None) -> Self:
        """`dishes` is the table `restaurant_dishes`, for the reasons to cite."""
        with snapshot.connect() as connection:
            add_catalogue(connection, day)
            if dishes:
                sql.add_view(connection, "dishes", dishes)
                connection.execute(sql.script(__file__, "dishes"))
            connection.execute(sql.script(__file__, "audience"))
            return cls({name: connection.sql(q).to_arrow_table() for name, q in QUERIES.items()})

    @cached_property
    def audience(self) -> pd.DataFrame:
        """Everyone who gets a list, sorted by `user`, with their home `metro` and `by_friends`."""
        is_home = self.column("user_metros", "preference") == 1
        names = "user", "metro", "by_friends"
        return pd.DataFrame({name: self.column("user_metros", name)[is_home] for name in names})

    def column(self, table: str, name: str) -> np.ndarray:
        return self.tables[table][name].to_numpy()

    def connect(self) -> sql.Connection:
        connection = sql.connect()
        for name, table in self.tables.items():
            connection.register(name, table)
        return connection

    def write_tables(self, folder: Path) -> None:
        """Write the tables from which blocks and look-ups fill up a list without a model."""
        with self.connect() as connection:
            for name in ("catalogue", "user_metros", "visited"):
                sql.write_parquet(connection, f"FROM {name}", folder / f"{name}.parquet")

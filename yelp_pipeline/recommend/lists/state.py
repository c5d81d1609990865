"""What the rules of a list need to know about users and restaurants, on one day.

catalogue     A row for each restaurant, with `is_candidate`, `chain`, `cuisine` and `popularity`.
user_metros   user, metro, preference, reviews, by_friends. Everyone who can be placed.
visited       user, business. The restaurants that each user has reviewed.
friend_picks  user, business, friends, rank. For users who are known only through their friends.
users         user, user_id.
"""

from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Self

import numpy as np
import pyarrow as pa
from pyarrow import feather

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


@dataclass(frozen=True)
class ListState:
    tables: dict[str, pa.Table]

    @classmethod
    def gather(cls, snapshot: Snapshot, day: date) -> Self:
        with snapshot.connect() as connection:
            connection.execute("SET VARIABLE day = ?", [day])
            connection.execute(sql.script(__file__, "catalogue") + sql.script(__file__, "audience"))
            return cls({name: connection.sql(q).to_arrow_table() for name, q in QUERIES.items()})

    def column(self, table: str, name: str) -> np.ndarray:
        return self.tables[table][name].to_numpy()

    def connect(self) -> sql.Connection:
        connection = sql.connect()
        for name, table in self.tables.items():
            connection.register(name, table)
        return connection

    def save(self, folder: Path) -> None:
        for name, table in self.tables.items():
            feather.write_feather(table, folder / f"{name}.arrow", compression="uncompressed")

    @classmethod
    def load(cls, folder: Path) -> Self:
        paths = {name: folder / f"{name}.arrow" for name in QUERIES}
        return cls({name: feather.read_table(at, memory_map=True) for name, at in paths.items()})

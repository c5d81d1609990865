"""Maps Yelp's ids to a snapshot's row numbers, so that a model can predict without it."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from yelp_pipeline.snapshot.tables import Snapshot
from yelp_pipeline.text.tokens import as_arrow

UNKNOWN = -1
TABLES = {"user_id": "users", "business_id": "businesses"}


@dataclass
class IdIndex:
    tables: dict[str, pa.Table]
    """A table for each kind of id, with a column of the same name."""

    @classmethod
    def from_snapshot(cls, snapshot: Snapshot) -> Self:
        connection = snapshot.connect()
        queries = {name: f"SELECT {name} FROM {table}" for name, table in TABLES.items()}
        return cls({name: connection.sql(q).to_arrow_table() for name, q in queries.items()})

    def numbers(self, rows: pd.DataFrame, column: str) -> np.ndarray:
        """The number of each row's `user_id` or `business_id`, or `UNKNOWN`."""
        known = self.tables[column][column]
        requested = as_arrow(rows[column]).cast(known.type)
        # Hashing the few requested ids is faster than hashing the millions of known ones.
        present = np.flatnonzero(pc.is_in(known, requested))
        positions = pc.index_in(requested, known.take(present)).fill_null(len(present))
        return np.append(present, UNKNOWN)[positions.to_numpy()].astype(np.int32)

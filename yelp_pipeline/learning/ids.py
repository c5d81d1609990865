"""From Yelp's ids to a snapshot's numbers, for a model that answers without the snapshot."""

from dataclasses import dataclass
from pathlib import Path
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
class Ids:
    columns: dict[str, pa.ChunkedArray]

    @classmethod
    def of(cls, snapshot: Snapshot) -> Self:
        connection = snapshot.connect()
        queries = {name: f"SELECT {name} FROM {table}" for name, table in TABLES.items()}
        return cls({name: connection.sql(q).to_arrow_table()[0] for name, q in queries.items()})

    def numbers(self, rows: pd.DataFrame, column: str) -> np.ndarray:
        """The number of each row's `user_id` or `business_id`, or `UNKNOWN`."""
        known = self.columns[column]
        asked = as_arrow(rows[column]).cast(known.type)
        # Hashing the few ids asked for is quicker than hashing the millions known.
        present = np.flatnonzero(pc.is_in(known, asked))
        places = pc.index_in(asked, known.take(present)).fill_null(len(present))
        return np.append(present, UNKNOWN)[places.to_numpy()].astype(np.int32)

    def save(self, folder: Path) -> None:
        for name, ids in self.columns.items():
            table = pa.table({name: ids})
            with pa.ipc.new_file(str(folder / f"{name}.arrow"), table.schema) as file:
                file.write_table(table)

    @classmethod
    def load(cls, folder: Path) -> Self:
        files = {name: pa.memory_map(str(folder / f"{name}.arrow")) for name in TABLES}
        return cls({name: pa.ipc.open_file(file).read_all()[name] for name, file in files.items()})

"""A copy of the published lists for a long-lived process, to read one list at a time.

DuckDB and Parquet unpack thousands of rows to return ten. This is an Arrow file of small compressed
batches. It is a temporary file without a name, so it takes no memory and cannot be left behind.
"""

import os
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from yelp_pipeline.core import sql
from yelp_pipeline.recommend.lookup.published import DETAILS, ReleaseFiles, Rows, with_details
from yelp_pipeline.recommend.lookup.users import UserIndex

BATCH_ROWS = 128
ROWS_AT_ONCE = 1024 * BATCH_ROWS
BUFFER_BYTES = 1 << 20
# `restaurant` is a position in `ListIndex.restaurants`.
SCHEMA = pa.schema(
    {
        "rank": pa.int8(),
        "restaurant": pa.int32(),
        "score": pa.float32(),
        "predicted_stars": pa.float32(),
        "source": pa.string(),
        "reason": pa.string(),
    }
)


@dataclass(frozen=True)
class ListIndex:
    first_rows: UserIndex
    batches: pa.ipc.RecordBatchFileReader
    restaurants: Rows

    @classmethod
    def build(cls, release: ReleaseFiles, is_wanted: Callable[[], bool]) -> Self | None:
        path = release.parquet("recommendations")
        with release.connect() as connection:
            restaurants = sql.records(connection, f"SELECT {DETAILS} FROM restaurants")
            firsts = f"SELECT user_id, file_row_number FROM {sql.parquet(path)} WHERE rank = 1"
            first_rows = UserIndex(connection, firsts)
        ids = pa.array([each["business_id"] for each in restaurants], pa.string())
        columns = ["rank", "business_id", *SCHEMA.names[2:]]
        lists = pq.ParquetFile(path, pre_buffer=False, buffer_size=BUFFER_BYTES)
        options = pa.ipc.IpcWriteOptions(compression="lz4", use_threads=False)
        with tempfile.TemporaryFile() as file:
            sink = pa.BufferedOutputStream(pa.OSFile(os.dup(file.fileno()), "w"), BUFFER_BYTES)
            with sink, pa.ipc.new_file(sink, SCHEMA, options=options) as writer:
                for rows in lists.iter_batches(ROWS_AT_ONCE, columns=columns, use_threads=False):
                    if not is_wanted():
                        return None
                    rows = rows.set_column(1, "restaurant", pc.index_in(rows["business_id"], ids))
                    writer.write_table(pa.table(rows).cast(SCHEMA), BATCH_ROWS)
            source = pa.OSFile(os.dup(file.fileno()))
        batches = pa.ipc.open_file(source, options=pa.ipc.IpcReadOptions(use_threads=False))
        return cls(first_rows, batches, restaurants)

    def rows(self, user_id: str) -> Rows:
        """The same rows as `PublishedLists.rows`."""
        if (first := self.first_rows.get(user_id)) is None:
            return []
        found: Rows = []
        start, skipped = divmod(first, BATCH_ROWS)
        for number in range(start, self.batches.num_record_batches):
            batch = self.batches.get_batch(number).slice(skipped if number == start else 0)
            ranks = [*batch["rank"].to_pylist(), 1]
            # The next user's list starts at the next rank of 1.
            count = ranks.index(1, 0 if found else 1)
            found += batch.slice(0, count).to_pylist()
            if count < len(batch):
                break
        return [with_details(row, self.restaurants[row.pop("restaurant")]) for row in found]

"""Erasing users from the Parquet and Arrow tables of a release or a model, by column names."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from pyarrow import feather

from yelp_pipeline.core.files import atomic_write
from yelp_pipeline.erasure.subjects import is_among

# A row's position in these tables is its number, so it is blanked and stays. For each table, the
# columns that are left: a release's exclusions are worked out from those of the reviews.
NUMBERED = {
    "users": {"user"},
    "user_id": set(),
    "reviews": {"review", "user", "business", "stars", "date", "in_scope", "batch_id", "text_id"},
}
# These hold only numbers, and are what keeps the users out of the release.
EXCLUSIONS = "excluded_users", "excluded_reviews", "lost_picks"
PHRASES = "standing", "popular_reason", "reason"
KEYS = {"user", "user_id", "review_id", "dish", "topic_words"}


@dataclass
class TableEraser:
    user_ids: set[str]
    users: list[int]
    """Their numbers in the snapshot that the tables come from."""
    review_ids: set[str]
    words: set[str]
    """Those of their own words that name a dish or a topic there."""

    def erase(self, path: Path) -> None:
        """Replace the file if it has anything of theirs. Row groups keep their other rows."""
        if path.suffix == ".arrow":
            table = feather.read_table(path, memory_map=True)
            if (kept := self._rows(path.stem, table)) is not table:
                with atomic_write(path) as temporary:
                    feather.write_feather(kept, temporary, compression="uncompressed")
        elif path.stem not in EXCLUSIONS:
            with pq.ParquetFile(path) as file:
                if self._is_affected(path.stem, file):
                    self._rewrite(path, file)

    def _is_affected(self, name: str, file: pq.ParquetFile) -> bool:
        columns = {*KEYS, *(PHRASES if self.words else ())} & {*file.schema_arrow.names}
        groups = range(file.num_row_groups if columns else 0)
        tables = (file.read_row_group(group, sorted(columns)) for group in groups)
        return any(self._rows(name, table) is not table for table in tables)

    def _rewrite(self, path: Path, file: pq.ParquetFile) -> None:
        codec = file.metadata.row_group(0).column(0).compression.removesuffix("_RAW")
        schema = pa.schema(field.with_nullable(True) for field in file.schema_arrow)
        with (
            atomic_write(path) as temporary,
            pq.ParquetWriter(temporary, schema, compression=codec) as writer,
        ):
            for group in range(file.num_row_groups):
                if len(kept := self._rows(path.stem, file.read_row_group(group))):
                    writer.write_table(kept.cast(schema), len(kept))

    def _rows(self, name: str, table: pa.Table) -> pa.Table:
        """The same object, if nothing in it is theirs."""
        names = table.column_names
        if "user_id" in names:
            theirs = is_among(table["user_id"], self.user_ids)
        elif "user" in names:
            theirs = is_among(table["user"], self.users)
        elif "review_id" in names:
            theirs = is_among(table["review_id"], self.review_ids)
        elif "dish" in names and self.words and not pa.types.is_integer(table["dish"].type):
            theirs = pc.match_substring_regex(table["dish"], self._pattern)
        else:
            theirs = pa.array([False])
        if pc.any(theirs).as_py():
            if name in NUMBERED:
                table = blanked(table, theirs, {*names} - NUMBERED[name])
            elif "quote" in names:
                table = blanked(table, theirs, {"quote", "review_id"})
            else:
                table = table.filter(pc.invert(theirs))
        return self._without_words(table) if self.words else table

    @property
    def _pattern(self) -> str:
        return rf"\b({'|'.join(map(re.escape, sorted(self.words)))})\b"

    def _without_words(self, table: pa.Table) -> pa.Table:
        for name in {*PHRASES, "topic_words"} & {*table.column_names}:
            if name in PHRASES:
                column = pc.replace_substring_regex(table[name], self._pattern, "food")
            else:
                lists = table[name].to_pylist()
                kept = [[word for word in each if word not in self.words] for each in lists]
                column = pa.chunked_array([kept], table[name].type)
            if not column.equals(table[name]):
                table = with_column(table, name, column)
        return table


def blanked(table: pa.Table, rows: pa.ChunkedArray, names: set[str]) -> pa.Table:
    # Applied to the values, `if_else` would leave their bytes in the buffer, under the nulls.
    kept = pc.if_else(rows, None, np.arange(len(table)))
    for name in names:
        table = with_column(table, name, table[name].take(kept))
    return table


def with_column(table: pa.Table, name: str, column: pa.ChunkedArray) -> pa.Table:
    return table.set_column(table.schema.get_field_index(name), name, column)

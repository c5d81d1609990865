"""The `deleted` flags among the rows of reviews or businesses, which go to a table of their own."""

from yelp_pipeline.ingest.merge import FileMerge
from yelp_pipeline.ingest.removals import current_removals
from yelp_pipeline.ingest.shapes.query import UNREADABLE
from yelp_pipeline.ingest.tables import DELETIONS

ONLY_A_FLAG = "the row only deletes or restores"
"""It marks a row that is neither stored nor quarantined."""


class DeletedFlags:
    """A file's flags. Pass `problem` to the append of its rows, and then call `merge`."""

    def __init__(self, rows: FileMerge) -> None:
        self.rows, self.connection = rows, rows.connection
        self.table = DELETIONS.get(rows.table.name)
        self.fields = ["deleted"] if self.table else []

    def problem(self, otherwise: str) -> str:
        """An expression over `typed_rows`, which puts the flag's cases before the other ones."""
        if not self.table:
            return otherwise
        # In JSON a flag may first appear in any row. Counting them as the rows pass saves reading
        # a file again that has none.
        self.connection.execute("CREATE OR REPLACE TEMP SEQUENCE flagged_rows")
        values = [name for name in self.rows.columns if not name.endswith("_id")]
        is_bare = " AND ".join(f"{name} IS NULL" for name in values)
        is_partial = " OR ".join(f"{name} IS NULL" for name in self.rows.table.required) or "false"
        flagged = f"""CASE
            WHEN nextval('flagged_rows') IS NULL OR is_blank(raw.deleted) THEN NULL
            WHEN as_flag(raw.deleted) IS NULL THEN 'deleted {UNREADABLE["BOOLEAN"]}'
            WHEN {self.table.key} IS NOT NULL
                AND (({is_bare}) OR (as_flag(raw.deleted) AND ({is_partial}))) THEN '{ONLY_A_FLAG}'
            END"""
        return f"coalesce(CASE WHEN raw.deleted IS NOT NULL THEN {flagged} END, {otherwise})"

    def merge(self, typed_rows: str) -> int | None:
        """Store the flags, and count the rows that they delete. None if the file has no flag.

        The flag of a row that is quarantined for another value counts too.
        """
        if not self.table or self.rows.scalar("SELECT nextval('flagged_rows')") == 1:
            return None
        name, key = self.table.name, self.table.key
        flags = f"""SELECT {key}, as_flag(raw.deleted) AS deleted, row_number() OVER () AS number
            FROM ({typed_rows})"""
        # An export may say `false` in every row, which is worth keeping only after a `true`.
        self.connection.execute(f"""
            CREATE OR REPLACE TEMP TABLE given_flags AS
            FROM (
                SELECT {key}, arg_max(deleted, number) AS deleted FROM ({flags})
                WHERE {key} IS NOT NULL AND deleted IS NOT NULL GROUP BY {key})
            WHERE deleted OR {key} IN (
                SELECT {key} FROM warehouse.{name} UNION ALL
                SELECT {key} FROM {current_removals(self.connection)} WHERE user_id IS NULL)""")
        merge = FileMerge(self.connection, self.table, self.rows.batch_id, self.rows.file_id)
        merge.append(f"FROM given_flags ORDER BY {key}")
        merge.find_conflicts(merge.columns, None)
        merge.upsert(merge.columns)
        return merge.scalar("SELECT count(*) FROM given_flags WHERE deleted")

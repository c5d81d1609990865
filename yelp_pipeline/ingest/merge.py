"""Merging one file's rows into a table.

Rows are appended to the table itself, inside the batch's transaction, and only those whose id
then occurs twice are looked at again. So a new row is written once, however large the load.
"""

from collections.abc import Collection, Iterable

from yelp_pipeline.core import sql
from yelp_pipeline.ingest.tables import Table


def hash_of(names: Iterable[str]) -> str:
    """Hash twice, as DuckDB only XORs the last column in, and changes could cancel in a sum."""
    return f"hash(hash({', '.join(names)}))"


class FileMerge:
    """The upsert of one file's rows: `append`, `find_conflicts`, `remove_bad_rows`, `upsert`."""

    def __init__(self, connection: sql.Connection, table: Table, batch_id: int, file_id: int):
        self.connection, self.table = connection, table
        self.batch_id, self.file_id = batch_id, file_id
        self.columns = table.columns(connection)
        self.target = f"warehouse.{table.name}"
        # An undo merges a file again, so the file id alone does not identify the incoming rows.
        last = self.scalar(f"SELECT coalesce(max(rowid), -1) FROM {self.target}")
        self.incoming = f"(rowid > {last} AND file_id = {file_id})"
        self.numbered = f"""(
            SELECT rowid AS row_id, row_number() OVER (ORDER BY rowid) AS number
            FROM {self.target} WHERE {self.incoming})"""
        self.rows = f"""
            SELECT stored.*, stored.rowid AS row_id, coalesce(absent, 0) AS absent,
                stored.rowid > {last} AND file_id = {file_id} AS incoming
            FROM {self.target} AS stored LEFT JOIN partial_rows ON stored.rowid = row_id"""
        self.bits = {name: 1 << index for index, name in enumerate(self.columns)}

    def scalar(self, query: str) -> int:
        return int(self.connection.execute(query).fetchall()[0][0])

    def append(self, query: str, problem: str = "NULL") -> int:
        """Append the query's rows in order, and count them.

        A bad row is appended too, because its position gives its line in the file. Until it is
        removed, it has no fingerprint, and its id column holds the reason why it is bad.
        """
        key, *others = self.columns
        # DuckDB would turn a long IN list into a join, and a parallel join loses the row order.
        self.connection.execute("SET disabled_optimizers = 'in_clause'")
        appended = self.scalar(f"""
            INSERT INTO {self.target}
            SELECT coalesce(error, {key}), {", ".join(others)}, {self.batch_id}, {self.file_id},
                CASE WHEN error IS NULL THEN {hash_of(self.columns)} END
            FROM (SELECT *, ({problem})::VARCHAR AS error FROM ({query}))""")
        self.connection.execute("RESET disabled_optimizers")
        return appended

    def non_null_columns(self, names: Collection[str]) -> set[str]:
        """The named columns in which at least one incoming row has a value."""
        counts = ", ".join(f"count({name})" for name in names)
        query = f"SELECT [{counts}] FROM {self.target} WHERE {self.incoming}"
        found = self.connection.execute(query).fetchall()[0][0] if names else []
        return {name for name, count in zip(names, found, strict=True) if count}

    def absent_mask(self, given: Collection[str]) -> int:
        """A bit for each column that is not among those given."""
        return sum(bit for name, bit in self.bits.items() if name not in given)

    def find_conflicts(self, given: Collection[str], masks: str | None) -> None:
        """Find the ids that occur twice, and the columns that their rows leave out.

        `masks` is a query for `number` and `absent`, where the rows of a file differ in their
        columns. It may read the file again, so it runs only if a NULL could replace a value.
        """
        key = self.table.key
        found = self.scalar(f"""
            CREATE OR REPLACE TEMP TABLE conflicts AS
            SELECT hash({key}) AS id,
                bool_and({self.incoming}) AND min(fingerprint) = max(fingerprint) AS is_copy
            FROM {self.target}
            WHERE id IN (SELECT hash({key}) FROM {self.target} WHERE {self.incoming})
                AND fingerprint IS NOT NULL
            GROUP BY id HAVING count(*) > 1""")
        has_null = " OR ".join(f"{name} IS NULL" for name in self.columns) if found else "false"
        blank = [f"if({name} IS NULL, {self.bits[name]}, 0)" for name in self.table.never_cleared]
        partial = self.scalar(f"""
            CREATE OR REPLACE TEMP TABLE partial_rows AS
            SELECT rowid AS row_id, {" | ".join(blank) or 0} AS blank,
                {self.absent_mask(given)} | blank AS absent
            FROM {self.target} WHERE {self.incoming} AND ({has_null})
                AND hash({key}) IN (SELECT id FROM conflicts WHERE NOT is_copy)""")
        if partial and masks:
            self.connection.execute(f"""
                CREATE OR REPLACE TEMP TABLE partial_rows AS
                SELECT row_id, masks.absent | blank AS absent
                FROM partial_rows JOIN {self.numbered} USING (row_id)
                JOIN ({masks}) AS masks USING (number)""")

    def remove_bad_rows(self, given: Collection[str]) -> dict[int, str]:
        """Remove the bad rows, and return the reason for each by its row number in the file."""
        key, required = self.table.key, self.table.required
        bad = " OR ".join(f"{name} IS NULL" for name in ("fingerprint", *required))
        if not self.scalar(f"SELECT count(*) FROM {self.target} WHERE {self.incoming} AND ({bad})"):
            return {}
        lacking = ", ".join(name for name in required if name not in given)
        complete_ids = f"""SELECT {key} FROM {self.target}
            WHERE NOT ({bad}) AND hash({key}) IN (SELECT id FROM conflicts)"""
        new = f"the row is new, and the file has no {lacking}"
        cases = [f"WHEN fingerprint IS NULL THEN {key}"]
        for name in required:
            reason = f"{name} is missing" if name in given else new
            # A required value may be left out, but not cleared, if the id has a complete row.
            cases.append(f"""WHEN {name} IS NULL
                AND (absent & {self.bits[name]} = 0 OR {key} NOT IN ({complete_ids}))
                THEN '{reason}'""")
        self.connection.execute(f"""
            CREATE OR REPLACE TEMP TABLE errors AS
            SELECT row_id, CASE {" ".join(cases)} END AS reason
            FROM ({self.rows}) WHERE incoming AND ({bad}) AND reason IS NOT NULL""")
        errors = self.connection.execute(f"""
            SELECT number, reason FROM errors JOIN {self.numbered} USING (row_id) ORDER BY number
        """).fetchall()
        self.connection.execute(
            f"DELETE FROM {self.target} WHERE rowid IN (SELECT row_id FROM errors)"
        )
        return dict(errors)

    def upsert(self, given: Collection[str]) -> tuple[int, int]:
        """Leave one row for each id, and return the numbers of updated and unchanged rows.

        The last row wins. A column that it leaves out keeps the value that it had before.
        """
        if not self.scalar("SELECT count(*) FROM conflicts"):
            return 0, 0
        ever_absent = self.scalar("SELECT coalesce(bit_or(absent), 0) FROM partial_rows")
        # A column that no incoming row has cannot differ, so the stored text is often not read.
        always_absent = self.absent_mask(given) & self.scalar(
            "SELECT coalesce(bit_and(absent), 0) FROM partial_rows"
        )
        compared = [name for name, bit in self.bits.items() if not bit & always_absent]
        content = hash_of(
            self.last_given(name, f"if({name} IS NULL, NULL, hash({name}))", ever_absent)
            for name in compared
        )
        script = sql.script(__file__, "merge").format(
            table=self.table.name,
            key=self.table.key,
            rows=self.rows,
            content=content if ever_absent else "fingerprint",
            absent_from_file=self.absent_mask(given),
            batch_id=self.batch_id,
            file_id=self.file_id,
        )
        self.connection.execute(script)
        if ever_absent:
            self.append_completed(ever_absent)
        self.connection.execute(f"""DELETE FROM {self.target} WHERE rowid IN (
            SELECT row_id FROM versions JOIN winners USING (id)
            WHERE is_incomplete OR row_id <> CASE WHEN NOT replaces THEN stored ELSE newest END)""")
        [(updated, unchanged)] = self.connection.execute("""
            SELECT count(*) FILTER (content <> previous), count(*) FILTER (content = previous)
            FROM versions WHERE incoming""").fetchall()
        return updated, unchanged

    def last_given(self, name: str, value: str, ever_absent: int) -> str:
        """An expression for `value` in the id's latest row, up to this one, that has the column."""
        if not self.bits[name] & ever_absent:
            return value
        # The struct tells a NULL that was given from one that was left out.
        return f"""(last_value(if(absent & {self.bits[name]} = 0, {{given: {value}}}, NULL)
            IGNORE NULLS) OVER (PARTITION BY {self.table.key} ORDER BY row_id)).given"""

    def append_completed(self, ever_absent: int) -> None:
        """Append the winning partial rows again, with the values that they leave out filled in."""
        values = (f"{self.last_given(name, name, ever_absent)} AS {name}" for name in self.columns)
        self.append(f"""
            FROM (
                SELECT row_id, {", ".join(values)} FROM ({self.rows})
                WHERE row_id IN (
                    SELECT row_id FROM versions JOIN winners USING (id) WHERE is_incomplete)
            ) WHERE row_id IN (SELECT newest FROM winners)""")

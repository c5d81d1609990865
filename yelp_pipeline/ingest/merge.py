"""Merging one file's rows into a table.

Rows are appended to the table itself, inside the batch's transaction, and only those whose id
then occurs twice are looked at again. So a new row is written once, however large the load.
"""

from collections.abc import Collection, Iterable

from yelp_pipeline.core import sql
from yelp_pipeline.ingest.tables import Table


def hash_of(names: Iterable[str]) -> str:
    """Hashed twice: DuckDB only XORs the last column in, and the digest sums these hashes."""
    return f"hash(hash({', '.join(names)}))"


class Arrival:
    """The rows that one file brings to a table."""

    def __init__(self, connection: sql.Connection, table: Table, batch_id: int, file_id: int):
        self.connection, self.table = connection, table
        self.batch_id, self.file_id = batch_id, file_id
        self.columns = table.columns(connection)
        self.target = f"warehouse.{table.name}"
        # An undo merges a file again, so its id alone does not tell the arrivals.
        last = self.value(f"SELECT coalesce(max(rowid), -1) FROM {self.target}")
        self.arrived = f"(rowid > {last} AND file_id = {file_id})"

    def value(self, query: str) -> int:
        return int(self.connection.execute(query).fetchall()[0][0])

    def append(self, query: str, problem: str = "NULL") -> int:
        """Append the query's rows in order, and count them.

        A row with a problem is appended too, because its place among the others tells its line.
        It has no fingerprint, and carries the problem in place of its id until it is removed.
        """
        key, *others = self.columns
        # DuckDB would turn a long IN list into a join, and threads do not keep a join in order.
        self.connection.execute("SET disabled_optimizers = 'in_clause'")
        appended = self.value(f"""
            INSERT INTO {self.target}
            SELECT coalesce(fault, {key}), {", ".join(others)}, {self.batch_id}, {self.file_id},
                CASE WHEN fault IS NULL THEN {hash_of(self.columns)} END
            FROM (SELECT *, ({problem})::VARCHAR AS fault FROM ({query}))""")
        self.connection.execute("RESET disabled_optimizers")
        return appended

    def filled(self, names: Collection[str]) -> set[str]:
        """Those of the columns in which some arrival has a value."""
        counts = ", ".join(f"count({name})" for name in names)
        query = f"SELECT [{counts}] FROM {self.target} WHERE {self.arrived}"
        found = self.connection.execute(query).fetchall()[0][0] if names else []
        return {name for name, count in zip(names, found, strict=True) if count}

    def take_faults(self, given: Collection[str]) -> dict[int, str]:
        """Remove the bad rows, and give the problem of each by its number among the arrivals."""
        key, bad = self.table.key, "fingerprint IS NULL"
        lacking = ", ".join(name for name in self.table.required if name not in given)
        if lacking:
            bad += f" OR {key} NOT IN (SELECT {key} FROM {self.target} WHERE NOT {self.arrived})"
        if not self.value(f"""
            CREATE OR REPLACE TEMP TABLE faults AS
            SELECT rowid AS place, CASE WHEN fingerprint IS NULL THEN {key}
                ELSE 'the row is new, and the file has no {lacking}' END AS reason
            FROM {self.target} WHERE {self.arrived} AND ({bad})"""):
            return {}
        faults = self.connection.execute(f"""
            SELECT number, reason FROM faults JOIN (
                SELECT rowid AS place, row_number() OVER (ORDER BY rowid) AS number
                FROM {self.target} WHERE {self.arrived}
            ) USING (place) ORDER BY number""").fetchall()
        self.remove("rowid IN (SELECT place FROM faults)")
        return dict(faults)

    def remove(self, condition: str) -> None:
        self.connection.execute(f"DELETE FROM {self.target} WHERE {self.arrived} AND {condition}")

    def merge(self, given: Collection[str]) -> tuple[int, int]:
        """Leave one row for each id, and count the arrivals that were updates and that were not.

        The last row wins. Columns that are not `given` keep their stored values.
        """
        key = self.table.key
        if not self.value(f"""
            CREATE OR REPLACE TEMP TABLE contested AS
            SELECT hash({key}) AS id FROM {self.target}
            WHERE id IN (SELECT hash({key}) FROM {self.target} WHERE {self.arrived})
            GROUP BY id HAVING count(*) > 1"""):
            return 0, 0
        lacking = [name for name in self.columns if name not in given]
        # The fingerprint is the hash of every column, and spares reading all the stored text.
        compared = hash_of(name for name in self.columns if name in given)
        script = sql.script(__file__, "merge").format(
            table=self.table.name,
            key=key,
            arrived=self.arrived,
            content=compared if lacking else "fingerprint",
            batch_id=self.batch_id,
            file_id=self.file_id,
        )
        self.connection.execute(script)
        if lacking:
            self.keep_stored(lacking)
        [(updated, unchanged)] = self.connection.execute("""
            SELECT count(*) FILTER (content <> previous), count(*) FILTER (content = previous)
            FROM versions WHERE arrived""").fetchall()
        return updated, unchanged

    def keep_stored(self, lacking: list[str]) -> None:
        """Write the updated rows again, with these columns from the rows that they replaced."""
        key, updated = self.table.key, "rowid IN (SELECT newest FROM winners WHERE replaces)"
        self.append(f"""
            SELECT fresh.* REPLACE ({", ".join(f"old.{name} AS {name}" for name in lacking)})
            FROM (FROM {self.target} WHERE {updated}) AS fresh
            JOIN (
                FROM warehouse.history.{self.table.name} WHERE rowid IN (
                    SELECT max(rowid) FROM warehouse.history.{self.table.name}
                    WHERE {key} IN (SELECT id FROM winners WHERE replaces) GROUP BY {key})
            ) AS old USING ({key})""")
        self.remove(updated)

"""What must not be served: one mechanism, applied to every release.

It covers blocked, closed and deleted restaurants, deleted reviews, dismissals and forgotten users.
The manifest names the restaurants. The other sets may be large or personal, so they are Parquet
files of snapshot numbers (see `recommend/lists/excluded.py`), and the manifest has their digest.
"""

from pathlib import Path
from typing import NamedTuple, Self

from yelp_pipeline.core import sql
from yelp_pipeline.core.files import digest
from yelp_pipeline.core.forgotten import Forgotten
from yelp_pipeline.core.home import Home
from yelp_pipeline.ingest.removals import NONE, stored_removals
from yelp_pipeline.recommend.lists.excluded import COLUMNS, FOLDER, excluded_rows
from yelp_pipeline.release.journal import Journal
from yelp_pipeline.release.manifest import ExcludedRows
from yelp_pipeline.release.reader import Release


class Exclusions(NamedTuple):
    """The fields have the names that the manifest gives them."""

    blocked: list[str]
    closed: list[str]
    deleted: list[str]
    excluded_rows: ExcludedRows

    @property
    def urgent(self) -> tuple[object, ...]:
        """All but dismissals and deleted reviews, which may wait for a scheduled refresh."""
        return self.blocked, self.closed, self.deleted, self.excluded_rows.users

    @classmethod
    def applied(cls, release: Release) -> Self:
        return cls(*(getattr(release.manifest, name) for name in cls._fields))

    @classmethod
    def required(
        cls, release: Release, journal: Journal, home: Home, write_to: Path | None = None
    ) -> Self:
        """What the release must leave out today. It never ranked what was closed already."""
        ranked = sql.parquet(release.lookup("restaurants") / "restaurants.parquet")
        rows = sql.connect().sql(f"SELECT business_id FROM {ranked} WHERE is_open").fetchall()
        closed = sorted({each for (each,) in rows} & set(journal.closed))
        found = find_excluded(home, release.lookup("snapshot"), write_to, release.lookup(FOLDER))
        return cls(journal.blocked, closed, *found)


def find_excluded(
    home: Home, snapshot: Path, write_to: Path | None, earlier: Path | None = None
) -> tuple[list[str], ExcludedRows]:
    """The snapshot's deleted businesses, and a summary of the tables that go to `write_to`.

    Forgetting is final, so the users in an `earlier` folder of these tables stay excluded.
    """
    removals, forgotten = stored_removals(home), Forgotten.read(home)
    if removals == NONE and not forgotten and not (earlier and any(earlier.glob("*.parquet"))):
        return [], ExcludedRows()
    script = sql.script(__file__, "excluded_rows").format(
        removals=removals,
        is_forgotten=forgotten.matches("user_id"),
        excluded_earlier=excluded_rows(earlier, "excluded_users"),
    )
    with sql.connect() as connection:
        for table in ("businesses", "users", "reviews", "tips", "friends"):
            sql.add_view(connection, table, snapshot / f"{table}.parquet")
        connection.execute(script)
        counts, hashes = {}, []
        for name, columns in COLUMNS.items():
            query = f"SELECT count(*), sum(hash(hash({', '.join(columns)}))) FROM {name}"
            [(counts[name], total)] = connection.execute(query).fetchall()
            hashes.append(total)
            if write_to and counts[name]:
                sql.write_parquet(
                    connection, f"FROM {name} ORDER BY ALL", write_to / f"{name}.parquet"
                )
        deleted = connection.sql("SELECT business_id FROM deleted ORDER BY ALL").fetchall()
    return [each for (each,) in deleted], ExcludedRows(
        users=counts["excluded_users"],
        reviews=counts["excluded_reviews"],
        dismissals=counts["dismissals"],
        digest=digest(hashes) if any(counts.values()) else "",
    )

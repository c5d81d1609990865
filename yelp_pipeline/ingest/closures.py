"""Which businesses are closed, and the guard against closing many of them by mistake."""

from typing import TYPE_CHECKING

from yelp_pipeline.core import sql
from yelp_pipeline.ingest.errors import NeedsAcceptance

if TYPE_CHECKING:
    import pyarrow as pa

# A change is a mass closure when it exceeds both, overall or in one metro.
MAX_CLOSURES = 10
MAX_CLOSED_SHARE = 0.2


def closed_ids(connection: sql.Connection) -> list[str]:
    """Those stored as closed, and those closed before a replace that nothing has reopened."""
    query = "SELECT business_id FROM warehouse.businesses WHERE NOT is_open"
    # A warehouse in format 1 lacks the table, and cannot gain it while it is only read.
    if connection.execute(
        "FROM duckdb_tables() WHERE table_name = 'inherited_closures'"
    ).fetchall():
        query += """ UNION (FROM warehouse.ledger.inherited_closures
            EXCEPT SELECT business_id FROM warehouse.businesses WHERE is_open)"""
    return sorted(business_id for (business_id,) in connection.execute(query).fetchall())


class ClosureBaseline:
    """The businesses before a change. It outlives its connection, as a replace switches files."""

    def __init__(self, connection: sql.Connection, category: str) -> None:
        self.category, self.closed = category, closed_ids(connection)
        self.businesses: pa.Table = connection.sql(
            """SELECT business_id AS business, latitude, longitude, city, state,
                coalesce(list_contains(list_transform(categories, lambda each: lower(trim(each))),
                    lower(trim(?))), false) AS in_scope
            FROM warehouse.businesses""",
            params=[category],
        ).to_arrow_table()

    def copy_closures_to(self, replacement: sql.Connection) -> None:
        """Keep the closures in the warehouse that takes this one's place."""
        replacement.execute(
            "INSERT INTO warehouse.ledger.inherited_closures SELECT unnest(?)", [self.closed]
        )

    def refuse_mass_closure(self, changed: sql.Connection) -> None:
        """Only businesses that were stored and open count, so those that arrive closed pass."""
        closing = set(closed_ids(changed)) - set(self.closed)
        if len(closing) <= MAX_CLOSURES or not self.businesses:
            return
        from yelp_pipeline.snapshot.metros import find_metros

        with sql.connect() as connection:
            connection.register("businesses", self.businesses)
            find_metros(connection)
            values = {"closed": self.closed, "closing": list(closing)}
            groups = sql.records(connection, sql.script(__file__, "closures"), values)
        for group in groups:
            if group["closing"] > max(MAX_CLOSURES, MAX_CLOSED_SHARE * group["open"]):
                kind = f" in the category {self.category}" if group["in_scope"] else ""
                place = f" around {group['metro']}" if group["metro"] else ""
                raise NeedsAcceptance(
                    f"This would close {group['closing']:,} of the {group['open']:,} open "
                    f"businesses{kind}{place}, so nothing was changed.",
                    "Check the is_open values. If they are right, run again with --accept.",
                )

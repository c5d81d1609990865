"""Which businesses are closed, and the guards against closing or deleting much by mistake."""

from typing import TYPE_CHECKING

from yelp_pipeline.core import sql
from yelp_pipeline.ingest.errors import NeedsAcceptance
from yelp_pipeline.ingest.removals import current_removals

if TYPE_CHECKING:
    import pyarrow as pa

# A change is a mass closure when it exceeds both, overall or in one metro.
MAX_CLOSURES = 10
MAX_CLOSED_SHARE = 0.2
# The same for a mass deletion of reviews, which counts those of deleted businesses too.
MAX_DELETIONS = 10
MAX_DELETED_SHARE = 0.1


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


def deleted_ids(connection: sql.Connection) -> set[str]:
    query = f"""SELECT business_id FROM {current_removals(connection)}
        WHERE review_id IS NULL AND user_id IS NULL"""
    return {business_id for (business_id,) in connection.execute(query).fetchall()}


class ClosureBaseline:
    """The state before a change. It outlives its connection, because a replace switches files."""

    def __init__(self, connection: sql.Connection, category: str) -> None:
        self.category, self.closed = category, closed_ids(connection)
        self.deleted = deleted_ids(connection)
        self.removals = connection.sql(f"FROM {current_removals(connection)}").to_arrow_table()
        self.businesses: pa.Table = connection.sql(
            """SELECT business_id AS business, latitude, longitude, city, state,
                coalesce(list_contains(list_transform(categories, lambda each: lower(trim(each))),
                    lower(trim(?))), false) AS in_scope
            FROM warehouse.businesses""",
            params=[category],
        ).to_arrow_table()

    def carry_over_to(self, replacement: sql.Connection) -> None:
        """Keep closures, deletions and dismissals in the warehouse that takes this one's place."""
        replacement.execute(
            "INSERT INTO warehouse.ledger.inherited_closures SELECT unnest(?)", [self.closed]
        )
        replacement.register("earlier_removals", self.removals)
        replacement.execute("INSERT INTO warehouse.ledger.inherited_removals FROM earlier_removals")

    def refuse_mass_removal(self, changed: sql.Connection) -> None:
        self.refuse_mass_closure(changed)
        changed.register("earlier_removals", self.removals)
        query = sql.script(__file__, "deletions").format(removals=current_removals(changed))
        [(deleting, stored)] = changed.execute(query).fetchall()
        if deleting > max(MAX_DELETIONS, MAX_DELETED_SHARE * stored):
            raise NeedsAcceptance(
                f"This would delete {deleting:,} of the {stored:,} reviews, so nothing changed.",
                "Check the deleted values. If they are right, run again with --accept.",
            )

    def refuse_mass_closure(self, changed: sql.Connection) -> None:
        """Only businesses that were stored and open count, so those that arrive closed pass."""
        gone = {*self.closed, *self.deleted}
        deleting = deleted_ids(changed) - gone
        closing = set(closed_ids(changed)) - gone | deleting
        if len(closing) <= MAX_CLOSURES or not self.businesses:
            return
        from yelp_pipeline.snapshot.metros import find_metros

        with sql.connect() as connection:
            connection.register("businesses", self.businesses)
            find_metros(connection)
            values = {"closed": list(gone), "closing": list(closing)}
            groups = sql.records(connection, sql.script(__file__, "closures"), values)
        for group in groups:
            if group["closing"] > max(MAX_CLOSURES, MAX_CLOSED_SHARE * group["open"]):
                kind = f" in the category {self.category}" if group["in_scope"] else ""
                place = f" around {group['metro']}" if group["metro"] else ""
                verb, column = ("remove", "deleted") if deleting else ("close", "is_open")
                raise NeedsAcceptance(
                    f"This would {verb} {group['closing']:,} of the {group['open']:,} open "
                    f"businesses{kind}{place}, so nothing was changed.",
                    f"Check the {column} values. If they are right, run again with --accept.",
                )

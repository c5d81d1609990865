"""Building a snapshot from the warehouse."""

from datetime import date
from pathlib import Path

from yelp_pipeline.core import progress, sql
from yelp_pipeline.core.errors import PipelineError
from yelp_pipeline.core.files import write_json
from yelp_pipeline.core.forgotten import NOBODY, Forgotten
from yelp_pipeline.settings.scope import Scope
from yelp_pipeline.snapshot.metros import find_metros
from yelp_pipeline.snapshot.segments import write_segments
from yelp_pipeline.snapshot.tables import Snapshot

# Texts about other businesses help a small scope train its text models. A large one needs none.
OTHER_TEXTS = 200_000

TABLES = {
    "businesses": """
        SELECT business, business_id, name, address, city, state, latitude, longitude, is_open,
            categories, attributes, metro, price, hours
        FROM businesses JOIN placed USING (business) ORDER BY business""",
    "metros": "FROM metros",
    "users": "FROM users",
    "reviews": """
        SELECT * EXCLUDE (stored_at) FROM reviews
        POSITIONAL JOIN (
            SELECT text_id FROM reviews LEFT JOIN text_ids USING (review) ORDER BY review)""",
    "tips": "FROM tips",
    "friends": "FROM friends",
}


def build_snapshot(
    connection: sql.Connection,
    scope: Scope,
    as_of: date,
    folder: Path,
    earlier: Path | None = None,
    forgotten: Forgotten = NOBODY,
) -> Snapshot:
    """Write the snapshot's tables into `folder`, from the database attached as `warehouse`.

    It shares what texts it can with the `earlier` snapshot.
    """
    variables = scope.model_dump() | {
        "since": scope.since or date.min,
        "until": min(scope.until or as_of, as_of),
        "other_texts": OTHER_TEXTS,
    }
    for name, value in variables.items():
        cast = "::VARCHAR[]" if isinstance(value, tuple) else ""
        connection.execute(f'SET VARIABLE "{name}" = ?{cast}', [value])
    authors = (f"SELECT user_id FROM warehouse.{name}" for name in ("users", "reviews", "tips"))
    connection.execute(f"""CREATE TEMP TABLE forgotten AS
        FROM ({" UNION ALL ".join(authors)}) WHERE {forgotten.matches("user_id")}""")
    connection.execute(sql.script(__file__, "select"))

    [(restaurants, users, reviews)] = connection.sql("""
        SELECT (SELECT count(*) FROM businesses WHERE in_scope),
            (SELECT count(*) FROM numbered_users), (SELECT count(*) FROM reviews)""").fetchall()
    if not restaurants:
        require_reviewed_business(connection)
        chosen = scope.model_dump(mode="json", exclude_defaults=True) | {"category": scope.category}
        raise PipelineError(
            f"No business with a review before {as_of} matches the scope {chosen}.",
            "Widen the scope or the as-of date, and check that the businesses are ingested.",
        )

    find_metros(connection)
    # Without a fixed order, both threads write texts and few are held in memory.
    connection.execute("SET preserve_insertion_order = false")
    write_segments(connection, folder, earlier)
    connection.execute("RESET preserve_insertion_order")
    for name in progress.track(list(TABLES), "Writing the snapshot"):
        sql.write_parquet(connection, TABLES[name], folder / f"{name}.parquet")
    summary = {"as_of": as_of, "restaurants": restaurants, "users": users, "reviews": reviews}
    write_json(folder / "snapshot.json", summary)
    return Snapshot(folder)


def require_reviewed_business(connection: sql.Connection) -> None:
    [(stored, reviewed)] = connection.sql("""
        SELECT count(*), countif(business_id IN (SELECT business_id FROM warehouse.reviews))
        FROM warehouse.businesses""").fetchall()
    if stored and not reviewed:
        raise PipelineError(
            f"None of the {stored:,} stored businesses has a review. Yelp changes its ids between "
            "releases, so the businesses and the reviews may be of two releases.",
            "Load the files of one release with `ingest --replace`.",
        )

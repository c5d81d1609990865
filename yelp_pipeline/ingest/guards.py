"""Checks of a batch as a whole. They run after it is merged, and before it is committed."""

from yelp_pipeline.core import sql
from yelp_pipeline.ingest.errors import NeedsAcceptance, Refused

# Yelp itself lists a few businesses twice, so a few duplicates prove nothing.
MIN_DUPLICATES = 5
MIN_DUPLICATE_SHARE = 0.1


def refuse_mixed_synthetic(connection: sql.Connection) -> None:
    examples = dict(
        connection.execute("""SELECT synthetic, arg_max(name, file_id)
            FROM warehouse.ledger.files GROUP BY synthetic""").fetchall()
    )
    if len(examples) > 1:
        raise Refused(
            f"Generated and real data cannot be mixed: {examples[True]} is generated, "
            f"and {examples[False]} is real.",
            "Choose another --home, or start this one afresh with `ingest --replace`.",
        )


def refuse_new_ids(connection: sql.Connection, batch_id: int) -> None:
    [found] = sql.records(connection, sql.script(__file__, "duplicates"), {"batch": batch_id})
    count = found["duplicates"]
    is_many = count >= max(MIN_DUPLICATES, MIN_DUPLICATE_SHARE * found["new"])
    if is_many or count > found["stored"] / 2:
        raise Refused(
            f"{count:,} businesses are already stored under other ids, such as "
            f"{found['example']}. Yelp changes its ids between releases, so this looks like "
            "another release, and merging it would count them twice.",
            "Load it in place of the stored data with `ingest --replace`, or into another --home.",
        )


def refuse_partial_replacement(connection: sql.Connection) -> None:
    """No refresh can run without both tables, and the warehouse that is replaced has them."""
    for table in "businesses", "reviews":
        if not connection.execute(f"FROM warehouse.{table} LIMIT 1").fetchall():
            raise NeedsAcceptance(
                f"The source has no {table}, and would replace all the stored data, so every "
                "refresh would fail. Nothing was changed.",
                "To add these files to the stored data, ingest them without replacing. To replace "
                "it, give all the files at once or, if the rest follow, run again with --accept.",
            )

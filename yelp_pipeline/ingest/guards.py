"""Checks of a batch as a whole. They run after it is merged, and before it is committed."""

from typing import Any

from yelp_pipeline.core import sql
from yelp_pipeline.ingest.errors import NeedsAcceptance, Refused

# Yelp itself lists a few businesses twice, so a few duplicates prove nothing.
MIN_DUPLICATES = 5
MIN_DUPLICATE_SHARE = 0.1
# Smaller samples of one release can share no business by chance. At this size they share about 7.
MIN_UNRELATED_PAIRS = 1_000_000
NEW_IDS = "Yelp changes its ids between releases, so this looks like"
FIX_RELEASES = "Deliver the files of one release only."


def refuse_mixed_synthetic(connection: sql.Connection) -> None:
    examples = dict(
        connection.execute("""SELECT synthetic, arg_max(name, file_id) FROM warehouse.ledger.files
            WHERE synthetic IS NOT NULL GROUP BY synthetic""").fetchall()
    )
    if len(examples) > 1:
        raise Refused(
            f"Generated and real data cannot be mixed: {examples[True]} is generated, "
            f"and {examples[False]} is real.",
            "Choose another --home, or start this one afresh with `ingest --replace`.",
        )


def refuse_new_ids(connection: sql.Connection, batch_id: int) -> None:
    """Refuse businesses that are stored, or in the batch's first file, under other ids."""
    if found := duplicates(connection, batch_id, first_file=-1):
        raise Refused(
            f"{found['duplicates']:,} businesses are already stored under other ids, such as "
            f"{found['example']}. {NEW_IDS} another release, and merging it would count them "
            "twice.",
            "Load it in place of the stored data with `ingest --replace`, or into another --home.",
        )
    files = connection.execute(
        """SELECT file_id, name FROM warehouse.ledger.files
        WHERE batch_id = ? AND table_name = 'businesses' ORDER BY file_id""",
        [batch_id],
    ).fetchall()
    if len(files) > 1 and (found := duplicates(connection, batch_id, first_file=files[0][0])):
        raise Refused(
            f"{found['duplicates']:,} businesses of {files[0][1]} come again under other ids, such "
            f"as {found['example']}. {NEW_IDS} two releases.",
            FIX_RELEASES,
        )


def duplicates(connection: sql.Connection, batch_id: int, first_file: int) -> dict[str, Any] | None:
    """The number of businesses that came again under a new id and an example, if they are many."""
    values = {"batch": batch_id, "first_file": first_file}
    [found] = sql.records(connection, sql.script(__file__, "duplicates"), values)
    count = found["duplicates"]
    is_many = count >= max(MIN_DUPLICATES, MIN_DUPLICATE_SHARE * found["new"])
    return found if is_many or count > found["stored"] / 2 else None


def refuse_unrelated_files(connection: sql.Connection, batch_id: int) -> None:
    """Refuse a batch of many businesses and reviews, if no review is of a stored business."""
    [(businesses, reviewed, known)] = connection.execute(
        """SELECT (SELECT count(*) FROM warehouse.businesses WHERE batch_id = $batch),
            count(*), countif(business_id IN (SELECT business_id FROM warehouse.businesses))
        FROM (SELECT DISTINCT business_id FROM warehouse.reviews WHERE batch_id = $batch)""",
        {"batch": batch_id},
    ).fetchall()
    if not known and businesses * reviewed >= MIN_UNRELATED_PAIRS:
        raise Refused(
            f"None of the {reviewed:,} reviewed businesses is among the {businesses:,} that were "
            f"delivered with them. {NEW_IDS} two releases.",
            FIX_RELEASES,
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

"""Stray reviews: a very few that lie long after all the others, most likely by a typing error."""

from datetime import date

from yelp_pipeline.core import sql
from yelp_pipeline.ingest.errors import NeedsAcceptance
from yelp_pipeline.ingest.report import StrayReviews


def newest_review(connection: sql.Connection) -> date | None:
    """The day of the newest review that is not stray."""
    return connection.execute(sql.script(__file__, "newest_review")).fetchall()[0][0]


def find_strays(connection: sql.Connection) -> StrayReviews | None:
    newest = newest_review(connection)
    [(count, example)] = connection.execute(
        "SELECT count(*), min(review_id) FROM warehouse.reviews WHERE date::DATE > ?", [newest]
    ).fetchall()
    return StrayReviews(count, example, newest) if newest and count else None


def refuse_contradiction(
    connection: sql.Connection, batch_id: int, newest: date, max_gap_days: int
) -> None:
    """Refuse a batch with a few strays far beyond its other reviews. One of only strays passes."""
    [(far, others, example, day)] = connection.execute(
        """SELECT countif(is_far), countif(day <= $newest),
            arg_min(review_id, (day, review_id)) FILTER (is_far), min(day) FILTER (is_far)
        FROM (
            SELECT review_id, date::DATE AS day, day - $newest > $max_gap AS is_far
            FROM warehouse.reviews AS delivered
            -- An edit of a stored stray does not bring its date.
            WHERE batch_id = $batch AND NOT (is_far AND EXISTS (
                FROM warehouse.history.reviews
                WHERE review_id = delivered.review_id AND date = delivered.date
                    AND batch_id < $batch)))""",
        {"batch": batch_id, "newest": newest, "max_gap": max_gap_days},
    ).fetchall()
    if far and far < others:
        raise NeedsAcceptance(
            f"{far:,} of the reviews, such as {example}, are dated {day} or later, while the "
            f"others end on {newest}. That is more than ingest.max_date_gap_days apart.",
            "Correct their dates or, if they are right, run again with --accept.",
        )

"""Looking up similar restaurants and similar reviews in a release."""

from typing import TYPE_CHECKING, Any

from yelp_pipeline.core import sql
from yelp_pipeline.core.errors import PipelineError

if TYPE_CHECKING:
    from yelp_pipeline.learning.inputs import StepInputs

Rows = list[dict[str, Any]]


def similar_restaurants(connection: sql.Connection, business_id: str, k: int) -> Rows:
    """Up to `k` open neighbours of each kind, best first, from a release's published tables."""
    connection.execute("USE published")
    if not sql.records(connection, "FROM restaurants WHERE business_id = ?", [business_id]):
        raise PipelineError(
            f"The release has no restaurant {business_id!r}.",
            "Give a business_id from its table `restaurants`.",
        )
    query = """
        SELECT kind, rank, restaurants.business_id, name, city, categories, stars, similarity,
            common_reviewers
        FROM similar_restaurants AS pairs
        JOIN restaurants ON restaurants.business_id = similar_business_id
        WHERE pairs.business_id = ? AND rank <= ? ORDER BY kind, rank"""
    return sql.records(connection, query, [business_id, k])


def similar_reviews(inputs: "StepInputs", text: str, k: int) -> Rows:
    """The `k` reviews in scope nearest to the text by cosine. Each shares a word with it."""
    import numpy as np

    from yelp_pipeline.restaurants.review_index import cosines

    scores = cosines(inputs.tokens, inputs.folders["similarities"], text)
    floor = np.partition(scores, -min(k, len(scores)))[-min(k, len(scores))]
    best = np.flatnonzero((scores >= floor) & (scores > 0))
    best = best[np.argsort(-scores[best], kind="stable")[:k]]
    # Query one review at a time: given a list of numbers, DuckDB would decompress every text.
    query = """
        SELECT review_id, business_id, name, stars, date,
            (SELECT text FROM texts WHERE review = $1) AS text
        FROM reviews JOIN businesses USING (business) WHERE review = $1"""
    connection = inputs.snapshot.connect()
    return [
        sql.records(connection, query, [review])[0]
        | {"similarity": min(1.0, float(scores[review]))}
        for review in best.tolist()
    ]

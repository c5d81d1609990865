"""Looking up similar restaurants in a release. It imports little, so that it starts quickly."""

from typing import Any

from yelp_pipeline.core import sql
from yelp_pipeline.core.errors import PipelineError


def similar_restaurants(
    connection: sql.Connection, business_id: str, k: int
) -> list[dict[str, Any]]:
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

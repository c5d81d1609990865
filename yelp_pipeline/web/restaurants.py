"""One restaurant: its dishes, aspects, cluster, topics, sentiment, neighbours and best reviews."""

import datetime
from typing import Annotated, Literal

from fastapi import Query

from yelp_pipeline.registry.records import Record
from yelp_pipeline.restaurants.search import similar_restaurants
from yelp_pipeline.web.access import SeesUsers
from yelp_pipeline.web.cached_release import CachedRelease, Live, NotFound, Row
from yelp_pipeline.web.schemas import Business, Page, Paged, ReleaseResponse, paging

MAX_MATCHES = 20
TOPICS, TOPIC_WORDS = 5, 6
NEIGHBOURS = 6
BEST_REVIEWS = 5
Words = Annotated[
    str, Query(max_length=200, description="Words of a name, city or category, or an id.")
]
BusinessId = Annotated[str, Query(alias="id", description="A business_id.")]


class RestaurantMatch(Business):
    address: str | None
    is_open: bool
    blocked: bool
    review_count: int
    stars: float


class RestaurantMatches(Paged):
    restaurants: list[RestaurantMatch]


class CategoryShare(Record):
    category: str
    share: float


class Cluster(Record):
    id: int
    """It stays the same from one release to the next."""
    name: str | None
    """Null in a release from before clusters had names."""
    restaurants: int
    stars: float
    categories: list[CategoryShare]
    """The commonest among its restaurants."""


class Dish(Record):
    dish: str
    praised_by: int
    """The number of reviews that praise it."""


class Aspect(Record):
    aspect: Literal["food", "service", "price", "ambience", "wait"]
    score: float
    """From 0 to 1: how positive its mentions are, shrunk towards the metro's mean."""
    mentions: int
    quote: str | None
    """A sentence from a review. Null for a Viewer, or if no sentence suits."""
    review_id: str | None


class Topic(Record):
    share: float
    words: list[str]


class Period(Record):
    start: datetime.date
    unit: Literal["month", "quarter", "year"]
    reviews: int
    sentiment: float | None
    """The mean probability, from their text alone, that the reviews are positive."""
    liked: float
    """The share of the reviews with 4 or 5 stars."""


class Neighbour(Business):
    kind: Literal["content", "rating", "visitors"]
    stars: float
    similarity: float
    common_reviewers: int
    """How many people reviewed both. For `visitors`, how many liked both."""


class BestReview(Record):
    review_id: str
    user_id: str
    date: datetime.datetime
    stars: int
    sentiment: float
    quality: float | None
    """The predicted probability of more than two votes."""
    text: str


class Restaurant(RestaurantMatch, ReleaseResponse):
    state: str | None
    metro_name: str | None
    sentiment: float | None
    """Null without any review text."""
    dishes: list[Dish]
    """What to order, best first."""
    aspects: list[Aspect]
    cluster: Cluster
    topics: list[Topic]
    over_time: list[Period]
    similar: list[Neighbour]
    best_reviews: list[BestReview]


def find_restaurants(release: Live, q: Words = "", page: Page = 1) -> RestaurantMatches:
    """Restaurants that match every word of `q`. Without it, the most reviewed."""
    skipped = (page - 1) * MAX_MATCHES
    found = release.query("FROM restaurants_matching(?, ?, ?)", q.strip(), MAX_MATCHES, skipped)
    for row in found:
        row["blocked"] = row["business_id"] in release.manifest.blocked
    pages = paging(page, MAX_MATCHES, found[0]["total"] if found else 0)
    return RestaurantMatches.model_validate(release.metadata | pages | {"restaurants": found})


def describe_restaurant(
    release: Live, business_id: BusinessId, sees_users: SeesUsers
) -> Restaurant:
    """A restaurant's dishes, aspects, cluster, topics, sentiment, neighbours and best reviews.

    A Viewer gets no quotes and no reviews.
    """
    found = release.query("FROM published.restaurants WHERE business_id = ?", business_id)
    if not found:
        cause = f"Release {release.id} has no restaurant {business_id!r}."
        raise NotFound(cause, "Search for it by name.")
    [row] = found
    [cluster] = release.query("FROM cluster_summary(?)", row["cluster"])
    aspects = optional_rows(release, "restaurant_aspects", business_id)
    if not sees_users:
        aspects = [aspect | {"quote": None, "review_id": None} for aspect in aspects]
    parts = {
        "blocked": business_id in release.manifest.blocked,
        "dishes": optional_rows(release, "restaurant_dishes", business_id),
        "aspects": aspects,
        "cluster": cluster | {"name": row.get("cluster_name")},
        "topics": main_topics(release, row["topics"]) if row["topic_words"] else [],
        "over_time": release.query("FROM sentiment_over_time(?)", business_id),
        "similar": similar_restaurants(release.connection.cursor(), business_id, NEIGHBOURS),
        "best_reviews": best_reviews(release, business_id) if sees_users else [],
    }
    return Restaurant.model_validate(release.metadata | row | parts)


def optional_rows(release: CachedRelease, table: str, business_id: str) -> list[Row]:
    """A restaurant's rows in their published order, or none if an older release lacks the table."""
    if table not in release.manifest.tables:
        return []
    return release.query(f"FROM published.{table} WHERE business_id = ?", business_id)


def main_topics(release: CachedRelease, shares: list[float]) -> list[Row]:
    topic_words = release.recommender.fitted.profiler.topic_words(TOPIC_WORDS)
    ranked = sorted(zip(shares, topic_words, strict=True), reverse=True)
    return [{"share": share, "words": words} for share, words in ranked[:TOPICS] if share >= 0.01]


def best_reviews(release: CachedRelease, business_id: str) -> list[Row]:
    """Texts are fetched one at a time, because a join would decompress all of them."""
    reviews = release.query("FROM best_reviews(?, ?)", business_id, BEST_REVIEWS)
    for review in reviews:
        # The snapshot's reviews are sorted by date, so the date narrows the scan.
        query = "FROM reviews WHERE date = ? AND review_id = ?"
        [found] = release.query(query, review["date"], review["review_id"])
        text_id = found.get("text_id", found["review"])
        review |= release.query("SELECT text FROM texts WHERE text_id = ?", text_id)[0]
    return reviews

"""One restaurant: its cluster, topics, sentiment, neighbours and best reviews."""

import datetime
from typing import Literal

from yelp_pipeline.restaurants.search import similar_restaurants
from yelp_pipeline.web.answers import Answer, Place, Shape
from yelp_pipeline.web.opened import NotFound, OpenRelease, Row

MATCHES = 20
TOPICS = 5
NEIGHBOURS = 6
BEST_REVIEWS = 5


class RestaurantMatch(Place):
    address: str | None
    is_open: bool
    review_count: int
    stars: float


class RestaurantMatches(Answer):
    restaurants: list[RestaurantMatch]


class CategoryShare(Shape):
    category: str
    share: float


class Cluster(Shape):
    id: int
    """It stays the same from one release to the next."""
    restaurants: int
    stars: float
    categories: list[CategoryShare]
    """The commonest among its restaurants."""


class Topic(Shape):
    share: float
    words: list[str]


class Period(Shape):
    start: datetime.date
    unit: Literal["month", "quarter", "year"]
    reviews: int
    sentiment: float | None
    """The mean probability, from their text alone, that the reviews are positive."""
    liked: float
    """The share of the reviews with 4 or 5 stars."""


class Neighbour(Place):
    kind: Literal["content", "rating"]
    stars: float
    similarity: float
    common_reviewers: int


class BestReview(Shape):
    review_id: str
    user_id: str
    date: datetime.datetime
    stars: int
    sentiment: float
    quality: float | None
    """The predicted probability of more than two votes."""
    text: str


class Restaurant(RestaurantMatch, Answer):
    state: str | None
    metro_name: str | None
    blocked: bool
    sentiment: float | None
    """Null without any review text."""
    cluster: Cluster
    topics: list[Topic]
    over_time: list[Period]
    similar: list[Neighbour]
    best_reviews: list[BestReview]


def find_restaurants(opened: OpenRelease, words: str) -> RestaurantMatches:
    found = opened.rows("FROM restaurants_matching(?, ?)", words, MATCHES)
    return RestaurantMatches.model_validate(opened.stamp | {"restaurants": found})


def describe_restaurant(opened: OpenRelease, business_id: str) -> Restaurant:
    release = opened.release
    if not (found := opened.rows("FROM published.restaurants WHERE business_id = ?", business_id)):
        cause = f"Release {release.id} has no restaurant {business_id!r}."
        raise NotFound(cause, "Search for it by name.")
    [row] = found
    parts = {
        "blocked": business_id in release.manifest.blocked,
        "cluster": opened.rows("FROM cluster_of(?)", row["cluster"])[0],
        "topics": main_topics(opened, row["topics"]) if row["topic_words"] else [],
        "over_time": opened.rows("FROM sentiment_over_time(?)", business_id),
        "similar": similar_restaurants(release, business_id, NEIGHBOURS),
        "best_reviews": best_reviews(opened, business_id),
    }
    return Restaurant.model_validate(opened.stamp | row | parts)


def main_topics(opened: OpenRelease, shares: list[float]) -> list[Row]:
    ranked = sorted(zip(shares, opened.topic_words, strict=True), reverse=True)
    return [{"share": share, "words": words} for share, words in ranked[:TOPICS] if share >= 0.01]


def best_reviews(opened: OpenRelease, business_id: str) -> list[Row]:
    return [
        review | {"text": text_of(opened, review)}
        for review in opened.rows("FROM best_reviews(?, ?)", business_id, BEST_REVIEWS)
    ]


def text_of(opened: OpenRelease, review: Row) -> str:
    """A join would read every text. Reviews are in order of date, and texts are found by number."""
    query = "SELECT review FROM reviews WHERE date = ? AND review_id = ?"
    [numbered] = opened.rows(query, review["date"], review["review_id"])
    [found] = opened.rows("SELECT text FROM texts WHERE review = ?", numbered["review"])
    return str(found["text"])

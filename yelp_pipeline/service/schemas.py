"""The service's responses, for its OpenAPI document. A field's docstring is its description."""

from datetime import date
from typing import Literal

from yelp_pipeline.registry.records import Record


class Recommendation(Record):
    rank: int
    """From 1. It orders the list, which `score` does not."""
    business_id: str
    name: str | None
    address: str | None
    city: str | None
    metro_name: str
    latitude: float | None
    longitude: float | None
    categories: list[str]
    score: float
    predicted_stars: float
    source: Literal["personal", "friends", "popular"]
    reason: str
    distance_km: float | None
    """From the place that was asked about, if any."""


class Recommendations(Record):
    user_id: str | None
    visitor: bool
    """Whether the list is for someone whom the release does not know."""
    release_id: str
    """The one release that the whole response comes from."""
    as_of: date
    synthetic: bool
    recommendations: list[Recommendation]


class Health(Record):
    release_id: str
    warm: bool
    """False for some seconds after a switch of release, while answers are slower."""


class Failure(Record):
    cause: str
    fix: str

"""One user: their history, their list, why each row is there, and what has changed."""

import datetime
from typing import Literal

from yelp_pipeline.core import sql
from yelp_pipeline.web.answers import Answer, Place, Shape
from yelp_pipeline.web.opened import NotFound, OpenRelease, Row, predecessor

MATCHES = 20
NEWEST_VISITS = 200


class UserMatch(Shape):
    user_id: str
    metro_name: str | None
    reviews: int
    """Reviews of restaurants in the home metro."""
    sample: str | None = None
    """The kind of user that this one is a sample of, when nothing was searched for."""


class UserMatches(Answer):
    users: list[UserMatch]


class Located(Place):
    latitude: float | None
    longitude: float | None


class Visit(Located):
    date: datetime.date
    stars: int | None
    """Null for a tip."""
    is_restaurant: bool
    in_home_metro: bool


class Recommendation(Located):
    rank: int
    score: float
    predicted_stars: float
    source: Literal["personal", "friends", "popular"]
    reason: str
    contributions: dict[str, float]
    """What each cause added to the score, the strongest first. Only personal rows have any."""
    previous_rank: int | None
    """Null if the row is new, or the previous release is not kept."""


class Dropped(Shape):
    business_id: str
    name: str | None
    previous_rank: int
    why: Literal["blocked", "visited", "closed", "gone", "outranked"]
    """`gone` is a restaurant that this release does not have."""


class Changes(Shape):
    release_id: str
    as_of: datetime.date
    had_list: bool
    dropped: list[Dropped]


class User(Answer):
    user_id: str
    metro_name: str | None
    """The home metro. Null for a user who cannot be placed, and so has no list."""
    by_friends: bool
    visits: int
    """Reviews and tips, of any business."""
    history: list[Visit]
    """The newest 200 of them."""
    recommendations: list[Recommendation]
    changes: Changes | None
    """Since the previous release. Null if there is none, or it is no longer kept."""


def find_users(opened: OpenRelease, prefix: str) -> UserMatches:
    query = "FROM users_starting(?, ?)"
    found = opened.rows(query, prefix, MATCHES) if prefix else opened.sample_users
    return UserMatches.model_validate(opened.stamp | {"users": found})


def describe_user(opened: OpenRelease, user_id: str) -> User:
    if not (found := opened.rows("SELECT user FROM users WHERE user_id = ?", user_id)):
        cause = f"Release {opened.release.id} has no user {user_id!r}."
        raise NotFound(cause, "Search for the start of the id, or pick a sample.")
    number, restaurants = found[0]["user"], opened.inputs.snapshot.restaurant_count
    [home] = opened.rows("FROM home_of(?)", number) or [{"metro_name": None, "by_friends": False}]
    history = opened.rows("FROM history_of(?, ?, ?)", number, restaurants, NEWEST_VISITS)
    listed = opened.rows("FROM list_of(?)", user_id)
    ranks, changes = compare(opened, user_id, listed, history)
    causes = contributions(opened, user_id, listed)

    for visit in history:
        visit["in_home_metro"] = visit["metro"] == home.get("metro")
    for row in listed:
        row["previous_rank"] = ranks.get(row["business_id"])
        row["contributions"] = causes.get(row["business_id"], {})
    facts = {"user_id": user_id, "visits": history[0]["visits"] if history else 0}
    parts = {"history": history, "recommendations": listed, "changes": changes}
    return User.model_validate(opened.stamp | home | facts | parts)


def contributions(opened: OpenRelease, user_id: str, listed: list[Row]) -> dict[str, Row]:
    if not (ranked := [row["business_id"] for row in listed if row["source"] == "personal"]):
        return {}
    causes = opened.recommender.explain(user_id, ranked).fillna(0).to_dict("records")
    strongest_first = (sorted(row.items(), key=lambda cause: -abs(cause[1])) for row in causes)
    return dict(zip(ranked, map(dict, strongest_first), strict=False))


def compare(
    opened: OpenRelease, user_id: str, listed: list[Row], history: list[Row]
) -> tuple[dict[str, int], Row | None]:
    """Each restaurant's rank in the previous release, and those that have left the list."""
    if not (previous := predecessor(opened.release, opened.settings)):
        return {}, None
    lists, names = (
        sql.parquet(previous.parquet(table)) for table in ("recommendations", "restaurants")
    )
    query = sql.script(__file__, "previous_list").format(lists=lists, names=names)
    earlier = opened.rows(query, user_id)
    kept = {row["business_id"] for row in listed}
    visited = {visit["business_id"] for visit in history if visit["stars"]}

    def why(row: Row) -> str:
        if row["business_id"] in opened.release.manifest.blocked:
            return "blocked"
        if row["business_id"] in visited:
            return "visited"
        return {None: "gone", False: "closed", True: "outranked"}[row["is_open"]]

    return {row["business_id"]: row["previous_rank"] for row in earlier}, {
        "release_id": previous.id,
        "as_of": previous.manifest.as_of,
        "had_list": bool(earlier),
        "dropped": [row | {"why": why(row)} for row in earlier if row["business_id"] not in kept],
    }

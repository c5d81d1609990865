"""One user: their history, their list, why each row is there, and what has changed."""

import datetime
from typing import Annotated, Literal

from fastapi import Query

from yelp_pipeline.core import sql
from yelp_pipeline.core.errors import MissingRecommender
from yelp_pipeline.recommend.lists.excluded import FOLDER, excluded_rows
from yelp_pipeline.recommend.lookup.published import PublishedLists
from yelp_pipeline.registry.records import Record
from yelp_pipeline.web.cached_release import CachedRelease, Live, NotFound, Row, predecessor
from yelp_pipeline.web.schemas import Business, Page, Paged, paging

MAX_MATCHES = 20
MAX_VISITS = 200
NO_HOME: Row = {"metro_name": None, "by_friends": False}
Prefix = Annotated[str, Query(max_length=200, description="The start of an id.")]
UserId = Annotated[str, Query(alias="id", description="A user_id.")]


class UserMatch(Record):
    user_id: str
    metro_name: str | None
    reviews: int
    """Reviews of restaurants in the home metro."""
    sample: str | None = None
    """The kind of user that this one is a sample of, when nothing was searched for."""


class UserMatches(Paged):
    users: list[UserMatch]


class LocatedBusiness(Business):
    latitude: float | None
    longitude: float | None


class Visit(LocatedBusiness):
    date: datetime.date
    stars: int | None
    """Null for a tip."""
    is_restaurant: bool
    in_home_metro: bool


class RecommendedRestaurant(LocatedBusiness):
    rank: int
    score: float
    predicted_stars: float
    source: Literal["personal", "friends", "popular"]
    reason: str
    contributions: dict[str, float]
    """Each feature group's part of the score, strongest first. Only personal rows have any."""
    previous_rank: int | None
    """Null if the row is new, or the previous release is not kept."""


class DroppedRestaurant(Record):
    business_id: str
    name: str | None
    previous_rank: int
    why: Literal["blocked", "dismissed", "visited", "closed", "gone", "outranked"]
    """`gone` is a restaurant that this release does not have."""


class ListChanges(Record):
    release_id: str
    as_of: datetime.date
    had_list: bool
    dropped: list[DroppedRestaurant]


class User(Paged):
    user_id: str
    metro_name: str | None
    """The home metro. Null for a user who cannot be placed, and so has no list."""
    by_friends: bool
    visits: int
    """Reviews and tips, of any business."""
    history: list[Visit]
    """One page of them, newest first."""
    cited: list[Visit]
    """The visits that the reasons name, on whichever page they are."""
    recommendations: list[RecommendedRestaurant]
    changes: ListChanges | None
    """Since the previous release. Null if there is none, or it is no longer kept."""


def find_users(release: Live, q: Prefix = "", page: Page = 1) -> UserMatches:
    """Users whose id starts with `q`. Without it, a few samples of each kind of user."""
    if prefix := q.strip():
        skipped = (page - 1) * MAX_MATCHES
        found = release.query("FROM users_with_prefix(?, ?, ?)", prefix, MAX_MATCHES, skipped)
        pages = paging(page, MAX_MATCHES, found[0]["total"] if found else 0)
    else:
        found = release.sample_users
        pages = paging(1, len(found), len(found))
    return UserMatches.model_validate(release.metadata | pages | {"users": found})


def describe_user(release: Live, user_id: UserId, page: Page = 1) -> User:
    """A user's history and list, each row's reason and contributions, and what has changed."""
    if not (found := release.query("SELECT user FROM users WHERE user_id = ?", user_id)):
        cause = f"Release {release.id} has no user {user_id!r}."
        raise NotFound(cause, "Search for the start of the id, or pick a sample.")
    number, restaurants = found[0]["user"], release.step_inputs.snapshot.restaurant_count
    [home] = release.query("FROM home_metro(?)", number) or [NO_HOME]
    history = release.query("FROM user_history(?, ?)", number, restaurants)
    listed = PublishedLists(release.connection).rows(user_id)
    ranks, changes = list_changes(release, user_id, listed, history)
    explained = contributions(release, user_id, listed)

    for visit in history:
        visit["in_home_metro"] = visit["metro"] == home.get("metro")
    for row in listed:
        row["previous_rank"] = ranks.get(row["business_id"])
        row["contributions"] = explained.get(row["business_id"], {})
    parts: Row = {"user_id": user_id, "visits": len(history), "cited": cited(history, listed)}
    parts |= {"recommendations": listed, "changes": changes}
    parts["history"] = history[(page - 1) * MAX_VISITS : page * MAX_VISITS]
    pages = paging(page, MAX_VISITS, len(history))
    return User.model_validate(release.metadata | home | pages | parts)


def cited(history: list[Row], listed: list[Row]) -> list[Row]:
    """A release stores a reason only as text, so a visit is known by its name and stars."""
    reasons = "\n".join(row["reason"] for row in listed)
    phrase = "like {name}, which you gave {stars} star"
    return [visit for visit in history if phrase.format_map(visit) in reasons]


def contributions(release: CachedRelease, user_id: str, listed: list[Row]) -> dict[str, Row]:
    if not (ranked := [row["business_id"] for row in listed if row["source"] == "personal"]):
        return {}
    try:
        rows = release.recommender.explain(user_id, ranked).fillna(0).to_dict("records")
    except MissingRecommender:
        return {}
    strongest_first = (sorted(row.items(), key=lambda pair: -abs(pair[1])) for row in rows)
    return dict(zip(ranked, map(dict, strongest_first), strict=False))


def list_changes(
    release: CachedRelease, user_id: str, listed: list[Row], history: list[Row]
) -> tuple[dict[str, int], Row | None]:
    """Each restaurant's rank in the previous release, and those that have left the list."""
    if not (previous := predecessor(release, release.settings)):
        return {}, None
    lists, names = (
        sql.parquet(previous.parquet(table)) for table in ("recommendations", "restaurants")
    )
    query = sql.script(__file__, "previous_list").format(lists=lists, names=names)
    earlier = release.query(query, user_id)
    kept = {row["business_id"] for row in listed}
    visited = {visit["business_id"] for visit in history if visit["stars"]}
    query = f"""SELECT business_id FROM {excluded_rows(release.lookup(FOLDER), "dismissals")}
        JOIN users USING (user) JOIN businesses USING (business) WHERE user_id = ?"""
    dismissed = {row["business_id"] for row in release.query(query, user_id)}

    def why(row: Row) -> str:
        if row["business_id"] in release.manifest.blocked:
            return "blocked"
        if row["business_id"] in dismissed:
            return "dismissed"
        if row["business_id"] in visited:
            return "visited"
        return {None: "gone", False: "closed", True: "outranked"}[row["is_open"]]

    return {row["business_id"]: row["previous_rank"] for row in earlier}, {
        "release_id": previous.id,
        "as_of": previous.manifest.as_of,
        "had_list": bool(earlier),
        "dropped": [row | {"why": why(row)} for row in earlier if row["business_id"] not in kept],
    }

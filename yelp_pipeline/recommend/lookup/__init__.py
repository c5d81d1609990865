"""One list from a release, for a user or a visitor. It imports only DuckDB, to start quickly.

A list is a dict for each row: `rank`, `business_id`, `name`, `address`, `city`, `metro_name`,
`latitude`, `longitude`, `categories`, `score`, `predicted_stars`, `source`, `reason`, and
`distance_km` from the position that was asked about, if any.
"""

from pathlib import Path
from typing import Any, Protocol

from yelp_pipeline.core import sql
from yelp_pipeline.core.errors import PipelineError
from yelp_pipeline.recommend.lists.fill import ListRules, add_list_views, fill_lists, set_allowed
from yelp_pipeline.recommend.lookup import location
from yelp_pipeline.recommend.lookup.location import Position

Rows = list[dict[str, Any]]

VISITOR = -1


class ReleaseFiles(Protocol):
    """The part of `release.Release` that a look-up needs. This package cannot import that one."""

    @property
    def excluded(self) -> list[str]: ...

    @property
    def list_rules(self) -> ListRules: ...

    def lookup(self, step: str) -> Path: ...


def user_list(
    release: ReleaseFiles,
    user_id: str,
    category: str | None = None,
    within_km: float | None = None,
    position: Position | None = None,
    city: str | None = None,
    like: str | None = None,
) -> Rows:
    """The user's published list. Under filters, its spares and the popular list fill it up.

    A position, a city or the restaurant `like` chooses the metro, and distances are from there.
    With none, `within_km` is from any of the places that the user visited most recently.
    """
    with _connect(release) as connection:
        user = _user_number(connection, user_id)
        _select_user(connection, user)
        _set_location(connection, user, position, city, like)
        if not connection.execute("FROM their_metros").fetchall():
            raise PipelineError(
                f"No review, tip or friend places the user {user_id!r} in a metro.",
                "Give a city or a position too.",
            )
        if within_km is not None and (position, city, like) == (None, None, None):
            location.at_user(connection, release.lookup("snapshot"), user)
        if like is not None:
            _use_picked(connection, release, user, like)
        return _filled_list(connection, release, category, within_km)


def visitor_list(
    release: ReleaseFiles,
    position: Position | None = None,
    city: str | None = None,
    category: str | None = None,
    within_km: float | None = None,
) -> Rows:
    """The popular list of the metro at a position (latitude, longitude) or around a city."""
    if position is None and city is None:
        cause = "A visitor's list needs a place."
        raise PipelineError(cause, "Give a city or a position, or else a user's id.")
    with _connect(release) as connection:
        _select_user(connection, VISITOR)
        _set_location(connection, VISITOR, position, city)
        return _filled_list(connection, release, category, within_km)


def _connect(release: ReleaseFiles) -> sql.Connection:
    connection = sql.connect()
    add_list_views(connection, {step.name: step for step in release.lookup("").iterdir()})
    return connection.execute(sql.script(__file__, "macros"))


def _user_number(connection: sql.Connection, user_id: str) -> int:
    known = connection.execute("SELECT user FROM listed_users WHERE user_id = ?", [user_id])
    for (user,) in known.fetchall():
        return user
    raise PipelineError(
        f"This release does not know the user {user_id!r}.",
        "Check the id, or leave it out and give a city or a position for the popular list.",
    )


def _select_user(connection: sql.Connection, user: int) -> None:
    """Read one user's rows, so that no later query scans a large table."""
    connection.execute(f"""
        CREATE TEMP TABLE their_metros AS FROM user_metros WHERE user = {user};
        CREATE TEMP TABLE their_rows AS FROM candidates WHERE user = {user};
        CREATE TEMP TABLE their_visits AS FROM visited WHERE user = {user};
        CREATE OR REPLACE TEMP VIEW visited AS FROM their_visits""")


def _set_location(
    connection: sql.Connection,
    user: int,
    position: Position | None,
    city: str | None,
    restaurant_id: str | None = None,
) -> None:
    """If a place is given, make its metro the user's only one."""
    if [position, city, restaurant_id].count(None) < 2:
        fix = "Give one of them: a position, a city, or a restaurant to be like."
        raise PipelineError("More than one place was given.", fix)
    if position is not None:
        metro = location.at_position(connection, position)
    elif city is not None:
        metro = location.at_city(connection, city)
    elif restaurant_id is not None:
        metro = location.at_restaurant(connection, restaurant_id)
    else:
        return
    connection.execute(f"""
        CREATE OR REPLACE TEMP TABLE their_metros AS
        SELECT {user} AS user, {metro} AS metro, 1 AS preference, count(*) AS reviews
        FROM visited""")


def _use_picked(
    connection: sql.Connection, release: ReleaseFiles, user: int, business_id: str
) -> None:
    from yelp_pipeline.recommend.lookup.picked import recommend_like_picked

    number = "SELECT business FROM catalogue WHERE business_id = ?"
    [(business,)] = connection.execute(number, [business_id]).fetchall()
    ranked = recommend_like_picked(release.lookup("gate_recommender") / "model", user, business)
    connection.register("picked", ranked)
    connection.execute(f"""
        CREATE OR REPLACE TEMP TABLE their_rows AS FROM picked;
        INSERT INTO their_visits VALUES ({user}, {business});
        UPDATE their_metros SET reviews = reviews + 1""")


def _filled_list(
    connection: sql.Connection, release: ReleaseFiles, category: str | None, within_km: float | None
) -> Rows:
    chosen = "FROM catalogue WHERE metro IN (SELECT metro FROM their_metros)"
    if category is not None:
        chosen += f" AND list_contains(categories, {sql.literal(_category(connection, category))})"
    if within_km is not None:
        if not within_km > 0:
            raise PipelineError(f"{within_km} km is no distance.", "Give a number above zero.")
        chosen += f" AND km_away(latitude, longitude) <= {sql.literal(within_km)}::DOUBLE"
    set_allowed(connection, chosen, release.excluded, rules=release.list_rules)
    fill_lists(connection, users_query="FROM their_metros", rows_query="FROM their_rows")
    return sql.records(connection, sql.script(__file__, "result"))


def _category(connection: sql.Connection, asked: str) -> str:
    """The category as the data spells it."""
    closest = connection.execute(
        """SELECT name FROM (SELECT unnest(categories) AS name FROM catalogue) GROUP BY name
        ORDER BY jaro_winkler_similarity(lower(name), lower(trim(?))) DESC, count(*) DESC, name
        LIMIT 3""",
        [asked],
    ).fetchall()
    names = [name for (name,) in closest]
    if names[0].lower() != asked.strip().lower():
        fix = f"The closest are: {', '.join(names)}."
        raise PipelineError(f"No restaurant has the category {asked!r}.", fix)
    return names[0]

"""One list from a release, for a user or a visitor. It needs only DuckDB, so it starts quickly.

A list is a dict for each row: `rank`, `business_id`, `name`, `address`, `city`, `metro_name`,
`latitude`, `longitude`, `categories`, `score`, `predicted_stars`, `source`, `reason`, and
`distance_km` from the position that was asked about, if any.
"""

from typing import Any

from yelp_pipeline.core import sql
from yelp_pipeline.core.errors import PipelineError
from yelp_pipeline.recommend.fill import allow, fill
from yelp_pipeline.recommend.finish import add_list_views
from yelp_pipeline.recommend.whereabouts import Position, at_city, at_position, at_user_places
from yelp_pipeline.release.reader import Release

Rows = list[dict[str, Any]]

VISITOR = -1


def user_list(
    release: Release,
    user_id: str,
    category: str | None = None,
    within_km: float | None = None,
    position: Position | None = None,
    city: str | None = None,
) -> Rows:
    """The user's published list, or what passes the filters of it, its spares and the popular list.

    With a position or a city the list is for that metro, and distances are from there. With
    neither, `within_km` is from any of the places that the user visited most recently.
    """
    with _connect(release) as connection:
        known = connection.execute("SELECT user FROM listed_users WHERE user_id = ?", [user_id])
        users = [user for (user,) in known.fetchall()]
        if not users:
            raise PipelineError(
                f"Release {release.id} does not know the user {user_id!r}.",
                "Check the id, or leave it out and give a city or a position for the popular list.",
            )
        return _list(connection, release, users[0], category, within_km, position, city)


def visitor_list(
    release: Release,
    position: Position | None = None,
    city: str | None = None,
    category: str | None = None,
    within_km: float | None = None,
) -> Rows:
    """The popular list of the metro at a position (latitude, longitude) or around a city."""
    if position is None and city is None:
        raise PipelineError(
            "Nobody and nowhere was named.", "Give a user id, a city or a position."
        )
    with _connect(release) as connection:
        return _list(connection, release, VISITOR, category, within_km, position, city)


def _connect(release: Release) -> sql.Connection:
    connection = sql.connect()
    add_list_views(connection, {step.name: step for step in release.lookup("").iterdir()})
    return connection.execute(sql.script(__file__, "lookup"))


def _list(
    connection: sql.Connection,
    release: Release,
    user: int,
    category: str | None,
    within_km: float | None,
    position: Position | None,
    city: str | None,
) -> Rows:
    if position is not None and city is not None:
        raise PipelineError("Both a position and a city were given.", "Give one of them.")
    if within_km is not None and not within_km > 0:
        raise PipelineError(f"{within_km} km is no distance.", "Give a number above zero.")
    connection.execute(f"""
        CREATE TEMP TABLE metros AS FROM user_metros WHERE user = {user};
        CREATE TEMP TABLE seen AS FROM visited WHERE user = {user};
        CREATE OR REPLACE TEMP VIEW visited AS FROM seen""")

    wanted = "FROM metros"
    if position is not None or city is not None:
        metro = at_position(connection, position) if position else at_city(connection, city or "")
        there = f"{user} AS user, {metro} AS metro, 1 AS preference"
        wanted = f"SELECT {there}, count(*) AS reviews FROM seen"
    elif not connection.execute(wanted).fetchall():
        raise PipelineError(
            "This user has no review, tip or friend that places them in a metro, so has no list.",
            "Give a city or a position too.",
        )
    elif within_km is not None:
        at_user_places(connection, release.lookup("snapshot"), user)

    chosen = f"FROM catalogue SEMI JOIN ({wanted}) USING (metro) WHERE true"
    if category is not None:
        chosen += f" AND list_contains(categories, {sql.literal(_category(connection, category))})"
    if within_km is not None:
        chosen += f" AND km_away(latitude, longitude) <= {sql.literal(within_km)}::DOUBLE"
    allow(connection, chosen, release.manifest["blocked"])
    fill(connection, wanted, offered=f"FROM candidates WHERE user = {user}")
    return sql.records(connection, sql.script(__file__, "shown"))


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

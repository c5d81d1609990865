"""The location of a look-up. Each function sets `anchors`, the points that distances are from."""

from pathlib import Path

from yelp_pipeline.core import sql
from yelp_pipeline.core.errors import PipelineError

Position = tuple[float, float]

MAX_KM_TO_METRO = 100
RECENT_PLACES = 50


def at_position(connection: sql.Connection, position: Position) -> int:
    """The metro of the nearest restaurant."""
    latitude, longitude = map(float, position)
    if not (abs(latitude) <= 90 and abs(longitude) <= 180):
        fix = "Give the latitude (-90 to 90) and then the longitude (-180 to 180)."
        raise PipelineError(f"{latitude}, {longitude} is not a position.", fix)
    connection.execute(f"SET VARIABLE anchors = [[{latitude}, {longitude}]]::DOUBLE[][]")
    [(km, metro, name)] = connection.execute("""
        SELECT km_away(latitude, longitude) AS km, metro, metro_name FROM catalogue
        ORDER BY km, business LIMIT 1""").fetchall()
    if km is None:
        raise PipelineError("No restaurant in this release has coordinates.", "Give a city.")
    if km > MAX_KM_TO_METRO:
        raise PipelineError(
            f"The nearest restaurant to {latitude}, {longitude} is {km:,.0f} km away, in {name}.",
            "Give the latitude first, and a negative longitude for the west.",
        )
    return metro


def at_city(connection: sql.Connection, city: str) -> int:
    """The metro with the most restaurants in a city, given as "Name" or "Name, State"."""
    connection.execute("SET VARIABLE city = ?", [city])
    connection.execute("""
        CREATE TEMP TABLE city AS
        SELECT metro, [median(latitude), median(longitude)] AS centre FROM catalogue
        WHERE normalised(getvariable('city')) IN (normalised(city), normalised(city || state))
            AND metro >= 0
        GROUP BY metro ORDER BY count(*) DESC, metro LIMIT 1;
        SET VARIABLE anchors = (SELECT list(centre) FROM city)""")
    for (metro,) in connection.execute("SELECT metro FROM city").fetchall():
        return metro
    largest = connection.execute("""
        SELECT metro_name FROM catalogue WHERE metro >= 0
        GROUP BY ALL ORDER BY min(metro) LIMIT 12""")
    fix = f"The largest metros are: {'; '.join(name for (name,) in largest.fetchall())}."
    raise PipelineError(f"No restaurant is in a city called {city!r}.", fix)


def at_restaurant(connection: sql.Connection, business_id: str) -> int:
    connection.execute("SET VARIABLE picked = ?", [business_id])
    placed = "FROM catalogue WHERE business_id = getvariable('picked') AND metro >= 0"
    connection.execute(f"SET VARIABLE anchors = (SELECT list([latitude, longitude]) {placed})")
    for (metro,) in connection.execute(f"SELECT metro {placed}").fetchall():
        return metro
    raise PipelineError(f"No metro has a restaurant with the id {business_id!r}.", "Check the id.")


def at_user(connection: sql.Connection, snapshot: Path, user: int) -> None:
    """Measure from the businesses that the user reviewed or tipped most recently."""
    reviews, tips, businesses = (
        sql.parquet(snapshot / f"{name}.parquet") for name in ("reviews", "tips", "businesses")
    )
    connection.execute(f"""
        SET VARIABLE anchors = (
            SELECT max_by([latitude, longitude], (date, business), {RECENT_PLACES})
            FROM (SELECT business, date FROM {reviews} WHERE user = {user}
                UNION ALL SELECT business, date FROM {tips} WHERE user = {user})
            JOIN {businesses} USING (business) WHERE latitude + longitude IS NOT NULL)""")
    if connection.execute("SELECT getvariable('anchors') IS NULL").fetchall() == [(True,)]:
        cause = "This user has visited no place with coordinates to measure a distance from."
        raise PipelineError(cause, "Give a position or a city too.")

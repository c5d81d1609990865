"""The `recommend` command."""

from typing import Annotated, Any

import typer

from yelp_pipeline.cli.common import Invocation, command, print_table
from yelp_pipeline.core.errors import PipelineError

COLUMNS = {
    "#": "rank",
    "Restaurant": "name",
    "City": "city",
    "km": "distance_km",
    "Predicted stars": "predicted_stars",
    "Why": "reason",
}


@command
def recommend(
    cli: Invocation,
    user_id: Annotated[
        str | None,
        typer.Argument(help="A Yelp user id. Leave it out for a visitor.", show_default=False),
    ] = None,
    near: Annotated[
        str | None, typer.Option(metavar="LAT,LON", help="List the metro at this position.")
    ] = None,
    city: Annotated[
        str | None, typer.Option(help='List the metro around this city: "Name" or "Name, State".')
    ] = None,
    category: Annotated[str | None, typer.Option(help="Only this category, such as Thai.")] = None,
    within_km: Annotated[
        float | None,
        typer.Option(help="Only this close to --near, --city, or else the user's recent places."),
    ] = None,
    like: Annotated[
        str | None,
        typer.Option(
            metavar="BUSINESS_ID", help="With quality_hybrid: start from this restaurant."
        ),
    ] = None,
) -> None:
    """Show a user's list with its reasons, or a visitor's for a position or a city."""
    from yelp_pipeline.recommend.lookup import user_list, visitor_list
    from yelp_pipeline.release.reader import Release

    release, position = Release.live(cli.settings.paths), parse_position(near)
    if user_id is not None:
        rows = user_list(release, user_id, category, within_km, position, city, like)
    elif like is None:
        rows = visitor_list(release, position, city, category, within_km)
    else:
        raise PipelineError("--like needs a user.", "Use `yelp-pipeline similar restaurant`.")
    result = {
        "user_id": user_id,
        "release_id": release.id,
        "as_of": release.manifest.as_of,
        "synthetic": release.manifest.synthetic,
        "recommendations": rows,
    }

    def describe() -> None:
        print_list(rows, user_id or "a visitor", release.list_rules.size)
        origin = ", from synthetic data" if result["synthetic"] else ""
        print(f"Release {release.id}, as of {result['as_of']}{origin}.")

    cli.print(result, describe)


def parse_position(text: str | None) -> tuple[float, float] | None:
    if text is None:
        return None
    try:
        latitude, longitude = map(float, text.split(","))
    except ValueError:
        fix = "Write latitude,longitude, as in --near 39.95,-75.16."
        raise PipelineError(f"{text!r} is not a position.", fix) from None
    return latitude, longitude


def print_list(rows: list[dict[str, Any]], whom: str, size: int) -> None:
    if not rows:
        print("No open restaurant fits.")
        return
    shown = {
        title: key for title, key in COLUMNS.items() if any(row[key] is not None for row in rows)
    }
    rounded = (row | {"predicted_stars": f"{row['predicted_stars']:.1f}"} for row in rows)
    cells = ([row[key] for key in shown.values()] for row in rounded)
    print_table(list(shown), cells, f"For {whom} in {rows[0]['metro_name']}")
    if len(rows) < size:
        print("No other open restaurant fits.")

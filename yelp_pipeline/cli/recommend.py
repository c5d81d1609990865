"""The `recommend` command."""

from typing import Annotated, Any

import typer

from yelp_pipeline.cli.common import Invocation, command, print_table, printable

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
    top: Annotated[
        int | None, typer.Option(metavar="N", help="How many to list, up to 100.")
    ] = None,
    near: Annotated[str | None, typer.Option(metavar="LAT,LON", help="Where the user is.")] = None,
    city: Annotated[
        str | None, typer.Option(help='The city that the user is in: "Name" or "Name, State".')
    ] = None,
    within_km: Annotated[
        float | None,
        typer.Option(help="Only this close to --near, --city, a --like, or else a recent visit."),
    ] = None,
    open_at: Annotated[
        str | None,
        typer.Option(metavar="TIME", help='Only those open at this local time: "Friday 23:30".'),
    ] = None,
    max_price: Annotated[
        int | None, typer.Option(metavar="N", help="Only this price range or less, from 1 to 4.")
    ] = None,
    category: Annotated[
        list[str] | None, typer.Option(help="Only this category, such as Thai. Repeat it for more.")
    ] = None,
    like: Annotated[
        list[str] | None,
        typer.Option(metavar="BUSINESS_ID", help="A restaurant that the user likes. Repeatable."),
    ] = None,
    exclude: Annotated[
        list[str] | None,
        typer.Option(metavar="BUSINESS_ID", help="A restaurant to leave out. Repeatable."),
    ] = None,
) -> None:
    """Show a user's list with its reasons, or a visitor's for a place or some likes."""
    from yelp_pipeline.recommend.lookup import Lookup
    from yelp_pipeline.recommend.lookup.query import Query
    from yelp_pipeline.release.reader import Release

    who = {"user_id": user_id, "near": near, "city": city, "like": like}
    filters = {"within_km": within_km, "open_at": open_at, "max_price": max_price}
    query = Query.parse(top=top, category=category, exclude=exclude, **who, **filters)
    lookup = Lookup(Release.live(cli.settings.paths))
    answer = lookup.answer(query)

    def describe() -> None:
        if answer["visitor"] and user_id is not None:
            print(printable(f"This release does not know the user {user_id!r}."))
        rows = answer["recommendations"]
        print_list(rows, "a visitor" if answer["visitor"] else answer["user_id"])
        if 0 < len(rows) < (top or lookup.release.list_rules.size):
            print("No other open restaurant fits.")
        origin = ", from synthetic data" if answer["synthetic"] else ""
        print(f"Release {answer['release_id']}, as of {answer['as_of']}{origin}.")

    cli.print(answer, describe)


def print_list(rows: list[dict[str, Any]], whom: str) -> None:
    if not rows:
        print("No open restaurant fits.")
        return
    shown = {
        title: key for title, key in COLUMNS.items() if any(row[key] is not None for row in rows)
    }
    rounded = (row | {"predicted_stars": f"{row['predicted_stars']:.1f}"} for row in rows)
    cells = ([row[key] for key in shown.values()] for row in rounded)
    print_table(list(shown), cells, f"For {whom} in {rows[0]['metro_name']}")

"""`yelp-pipeline study`: the papers' experiments."""

from datetime import datetime
from typing import Annotated, Any

import typer

from yelp_pipeline.cli.common import Invocation, command, print_table, printable

THESIS, QUALITY = "The thesis's scope", "The quality paper's scope"


def option(meaning: str, default: str | bool, panel: str | None = None, **more: Any) -> Any:
    return typer.Option(help=meaning, show_default=default, rich_help_panel=panel, **more)


def day(meaning: str, default: str) -> Any:
    return option(meaning, default, formats=["%Y-%m-%d"], metavar="DATE")


@command
def study(
    cli: Invocation,
    paper: Annotated[str, option("thesis, quality or both.", True)] = "both",
    as_of: Annotated[datetime | None, day("Use only what is dated before this day.", "all")] = None,
    split: Annotated[
        datetime | None, day("Test stars and lists from this day on.", "the last six months")
    ] = None,
    city: Annotated[str | None, option("The one city.", "the most reviewed", THESIS)] = None,
    years: Annotated[int, option("How many of the last years.", True, THESIS)] = 3,
    min_user_reviews: Annotated[
        int | None, option("Leave out users with fewer.", "25, or fewer if need be", THESIS)
    ] = None,
    min_restaurant_reviews: Annotated[
        int | None, option("Leave out restaurants with fewer.", "250, or fewer if need be", THESIS)
    ] = None,
    state: Annotated[str | None, option("The one state.", "the most reviewed", QUALITY)] = None,
    test_year: Annotated[
        int | None,
        option("Learn quality from the year before this.", "the last whole year", QUALITY),
    ] = None,
) -> None:
    """Run both papers' experiments on the warehouse, and set their tables beside ours."""
    from yelp_pipeline.core.files import read_json
    from yelp_pipeline.studies.options import read_options
    from yelp_pipeline.studies.run import run_studies

    options = read_options(
        paper=paper,
        as_of=as_of,
        split=split,
        city=city,
        years=years,
        min_user_reviews=min_user_reviews,
        min_restaurant_reviews=min_restaurant_reviews,
        state=state,
        test_year=test_year,
    )
    with cli.working():
        report = run_studies(cli.settings, options)
    found = read_json(report.with_name("verdicts.json"))

    def describe() -> None:
        rows = [(each["paper"], each["outcome"], each["claim"]) for each in found["verdicts"]]
        print_table(("Paper", "Verdict", "Claim"), rows)
        if found["synthetic"]:
            print("The data is synthetic, so these are not results.")
        print(f"Report: {printable(report)}")

    cli.print({"report": report} | found, describe)

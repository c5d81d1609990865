"""`yelp-pipeline evaluate`: backtests of recommenders and of settings."""

from dataclasses import asdict
from datetime import datetime
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from yelp_pipeline.cli.common import Invocation, command

LIST_OPTIONS = "--as-of", "--recommender", "--compare"


class ListOptions(TyperCommand):
    """Reads `--as-of A B` as `--as-of A --as-of B`, which is all that the parser knows."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        words, option = list[str](), ""
        for word in args:
            if word.startswith("-"):
                option = word.partition("=")[0]
            elif option in LIST_OPTIONS and words[-1] != option:
                words.append(option)
            words.append(word)
        return super().parse_args(ctx, words)


@command
def evaluate(
    cli: Invocation,
    as_of: Annotated[
        list[datetime],
        typer.Option(
            formats=["%Y-%m-%d"],
            metavar="DATE...",
            help="Train as of each day, and score its lists on the reviews up to the next one.",
        ),
    ],
    recommender: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME...",
            help="The recommenders. The others are compared with the first.",
            show_default="the configured one",
        ),
    ] = None,
    compare: Annotated[
        list[Path] | None,
        typer.Option(metavar="FILE...", help="Other settings files, each in place of --config."),
    ] = None,
    until: Annotated[
        datetime | None,
        typer.Option(
            formats=["%Y-%m-%d"],
            metavar="DATE",
            help="Score the last lists on the reviews before this day.",
            show_default="all",
        ),
    ] = None,
) -> None:
    """Backtest recommenders or settings beside popularity. Nothing is registered or published."""
    from yelp_pipeline.backtest.request import read_variants
    from yelp_pipeline.backtest.run import run_backtest

    variants = read_variants(cli.settings, recommender or [], compare or [])
    with cli.working():
        result = run_backtest(variants, [each.date() for each in as_of], until and until.date())
    places = f"Table and plot: {result.folder}\nMLflow run: {result.mlflow_url}"
    cli.print(asdict(result), f"{result.text()}\n\n{places}")

"""The commands that run the whole graph."""

import os
import shlex
import sys
from dataclasses import asdict
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from yelp_pipeline.cli.common import Invocation, command, printable
from yelp_pipeline.cli.export import then_export

if TYPE_CHECKING:
    from yelp_pipeline.refresh.publishing import Outcome

DEMO_REVIEWS = 20_000


@command
@then_export
def run(
    cli: Invocation,
    source: Annotated[
        Path | None,
        typer.Option(help="Yelp files to ingest first: the zip, a tar, a folder or a file."),
    ] = None,
    as_of: Annotated[
        datetime | None,
        typer.Option(
            formats=["%Y-%m-%d"],
            metavar="DATE",
            help="Use only what is dated before this day.",
            show_default="the day after the newest review",
        ),
    ] = None,
    recommender: Annotated[
        str | None, typer.Option(help="ranker, item_neighbours, quality_hybrid, or one of yours.")
    ] = None,
    retrain: Annotated[
        bool | None,
        typer.Option(help="Retrain now, or not even if it is due.", show_default="when it is due"),
    ] = None,
    go_live: Annotated[
        bool,
        typer.Option(
            "--go-live",
            help="Serve a backfill, another scope or recommender, or models that wait for you.",
        ),
    ] = False,
    accept: Annotated[
        bool,
        typer.Option(
            "--accept",
            help="Go on past a doubtful delivery, suspect data, or a great change in the lists.",
        ),
    ] = False,
) -> None:
    """Retrain if it is due, score, audit and publish."""
    from yelp_pipeline.ingest.load import ingest
    from yelp_pipeline.monitoring.alerts import alert_on_failure
    from yelp_pipeline.refresh.plan import Request
    from yelp_pipeline.refresh.runner import refresh

    cli.settings = cli.load_settings(lists={"recommender": recommender})
    with cli.working():
        if source:
            with alert_on_failure(cli.settings, "ingest"):
                print(printable(ingest(cli.settings, source, accept=accept)), file=sys.stderr)
        outcome = refresh(cli.settings, Request(as_of and as_of.date(), retrain, go_live, accept))
    print_outcome(cli, outcome)


@command
def demo(
    cli: Invocation,
) -> None:
    """Generate synthetic data and run it, in ./var/demo unless --home names another folder."""
    # Models of made-up data have no place in a registry that real ones use.
    os.environ.pop("MLFLOW_TRACKING_URI", None)
    cli.home = cli.home or Path("var/demo")
    from yelp_pipeline.cli.recommend import print_list
    from yelp_pipeline.demo.generator import generate
    from yelp_pipeline.ingest.load import ingest
    from yelp_pipeline.recommend.lookup import user_list
    from yelp_pipeline.refresh.plan import Request
    from yelp_pipeline.refresh.runner import refresh
    from yelp_pipeline.release.reader import Release

    with cli.working():
        cli.settings.paths.claim()
        generate(source := cli.settings.paths.root / "generated", DEMO_REVIEWS)
        ingest(cli.settings, source)
        outcome = refresh(cli.settings, Request())
    release = Release(outcome.path)
    busiest = "SELECT user_id FROM review_scores GROUP BY ALL ORDER BY count(*) DESC, user_id"
    [(user_id,)] = release.connect().sql(f"{busiest} LIMIT 1 OFFSET 20").fetchall()
    rows = user_list(release, user_id)

    def describe() -> None:
        print_list(rows, user_id)
        print_outcome(cli, outcome)
        print(f"\nNext: yelp-pipeline up --home {shlex.quote(str(cli.settings.home))}")

    cli.print(asdict(outcome) | {"user_id": user_id, "recommendations": rows}, describe)


def print_outcome(cli: Invocation, outcome: "Outcome") -> None:
    label = ", from synthetic data," if outcome.synthetic else ""
    state = "is live" if outcome.live else "is not live"
    headline = f"Release {outcome.release_id}{label} {state}. {outcome.reason}"
    cli.print(asdict(outcome), f"{headline}\nTables: {outcome.path}\nReport: {outcome.report}")

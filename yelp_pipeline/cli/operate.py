"""The commands that change what is live, or compare releases."""

from typing import Annotated, Any

import typer

from yelp_pipeline.cli.common import (
    ConfigOption,
    HomeOption,
    JsonOption,
    answer,
    command,
    print_table,
    working,
)
from yelp_pipeline.cli.run import print_outcome

BusinessIds = Annotated[list[str], typer.Argument(metavar="BUSINESS_ID...", show_default=False)]


def rollback(
    release_id: Annotated[
        str | None, typer.Argument(help="The release to serve.", show_default="the one live before")
    ] = None,
    home: HomeOption = None,
    config: ConfigOption = None,
    as_json: JsonOption = False,
) -> None:
    """Serve an earlier release and its models, until `resume`."""
    with command(home, config) as settings:
        from yelp_pipeline.refresh import operations

        with working(settings):
            outcome = operations.rollback(settings, release_id)
        print_outcome(outcome, as_json)


def resume(
    home: HomeOption = None, config: ConfigOption = None, as_json: JsonOption = False
) -> None:
    """Let refreshes go live and promote models again, after a rollback or a moved alias."""
    with command(home, config) as settings:
        from yelp_pipeline.refresh import operations

        with working(settings):
            ended = operations.resume(settings)
        said = f"Ended {' and '.join(ended)}." if ended else "Nothing was held."
        answer({"ended": ended}, as_json, lambda: print(said))


def take_over(
    home: HomeOption = None, config: ConfigOption = None, as_json: JsonOption = False
) -> None:
    """Make a moved or restored home the owner of the MLflow server that it used before."""
    with command(home, config) as settings:
        from yelp_pipeline.refresh import operations

        with working(settings):
            champions = operations.take_over(settings)
        said = "This home now owns the MLflow store, and no other home can use it."
        answer({"champions": champions}, as_json, lambda: print(said))


def block(
    business_ids: BusinessIds,
    home: HomeOption = None,
    config: ConfigOption = None,
    as_json: JsonOption = False,
) -> None:
    """Take restaurants out of the live lists now, and out of every later release."""
    with command(home, config) as settings:
        from yelp_pipeline.refresh import operations

        with working(settings):
            outcome = operations.block(settings, business_ids)
        print_outcome(outcome, as_json)


def unblock(
    business_ids: BusinessIds,
    home: HomeOption = None,
    config: ConfigOption = None,
    as_json: JsonOption = False,
) -> None:
    """Let blocked restaurants back into the lists."""
    with command(home, config) as settings:
        from yelp_pipeline.refresh import operations

        with working(settings):
            outcome = operations.unblock(settings, business_ids)
        print_outcome(outcome, as_json)


def diff(
    old: Annotated[str | None, typer.Argument(show_default="the release live before")] = None,
    new: Annotated[str | None, typer.Argument(show_default="the live release")] = None,
    user: Annotated[str | None, typer.Option(help="Compare only this user's lists.")] = None,
    home: HomeOption = None,
    config: ConfigOption = None,
    as_json: JsonOption = False,
) -> None:
    """Compare two releases: their inputs, their models and their lists."""
    with command(home, config) as settings:
        from yelp_pipeline.release.diff import diff
        from yelp_pipeline.release.journal import Journal
        from yelp_pipeline.release.reader import Release

        paths = settings.paths
        after = Release.named(paths, new) if new else Release.live(paths)
        before = Release.named(paths, old or Journal.read(paths).release_before(paths, after.id))
        with working(settings):
            result = diff(before, after, user)
        answer(result, as_json, lambda: print_diff(result))


def print_diff(result: dict[str, Any]) -> None:
    changed = ((name, each["old"], each["new"]) for name, each in result["changed"].items())
    print_table(["", result["old"], result["new"]], changed)
    lists = result["lists"]
    print(
        f"\n{lists['lists_changed']:,} lists changed and {lists['lists_unchanged']:,} did not; "
        f"{lists['churn']:.1%} of their rows were replaced. "
        f"{lists['users_added']:,} users were added and {lists['users_removed']:,} removed.\n"
    )
    moves = [*result["gained"], *reversed(result["lost"])]
    rows = [(each["name"], each["business_id"], f"{each['change']:+,}") for each in moves]
    if rows:
        print_table(["Restaurant", "Id", "Lists"], rows)

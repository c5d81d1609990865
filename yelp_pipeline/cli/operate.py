"""The commands that change what is live, or compare releases."""

from typing import Annotated, Any

import typer

from yelp_pipeline.cli.common import Invocation, command, print_table
from yelp_pipeline.cli.export import then_export
from yelp_pipeline.cli.run import print_outcome
from yelp_pipeline.core.errors import PipelineError

BusinessIds = Annotated[list[str], typer.Argument(metavar="BUSINESS_ID...", show_default=False)]


@command
@then_export
def rollback(
    cli: Invocation,
    release_id: Annotated[
        str | None, typer.Argument(help="The release to serve.", show_default="the one live before")
    ] = None,
) -> None:
    """Serve an earlier release and its models, until `resume`."""
    from yelp_pipeline.refresh import operations

    with cli.working():
        outcome = operations.rollback(cli.settings, release_id)
    print_outcome(cli, outcome)


@command
def resume(
    cli: Invocation,
) -> None:
    """Let refreshes go live and promote models again, after a rollback or a moved alias."""
    from yelp_pipeline.refresh import operations

    with cli.working():
        ended = operations.resume(cli.settings)
    said = f"Ended {' and '.join(ended)}." if ended else "Nothing was held."
    cli.print({"ended": ended}, said)


@command
def take_over(
    cli: Invocation,
) -> None:
    """Make a moved or restored home the owner of the MLflow server that it used before."""
    from yelp_pipeline.refresh import operations

    with cli.working():
        champions = operations.take_over(cli.settings)
    said = "This home now owns the MLflow store, and no other home can use it."
    cli.print({"champions": champions}, said)


@command
@then_export
def block(
    cli: Invocation,
    business_ids: BusinessIds,
) -> None:
    """Take restaurants out of the live lists now, and out of every later release."""
    from yelp_pipeline.refresh import operations

    with cli.working():
        outcome = operations.block(cli.settings, business_ids)
    print_outcome(cli, outcome)


@command
@then_export
def unblock(
    cli: Invocation,
    business_ids: BusinessIds,
) -> None:
    """Let blocked restaurants back into the lists."""
    from yelp_pipeline.refresh import operations

    with cli.working():
        outcome = operations.unblock(cli.settings, business_ids)
    print_outcome(cli, outcome)


@command
def diff(
    cli: Invocation,
    old: Annotated[str | None, typer.Argument(show_default="the release live before")] = None,
    new: Annotated[str | None, typer.Argument(show_default="the live release")] = None,
    user: Annotated[str | None, typer.Option(help="Compare only this user's lists.")] = None,
) -> None:
    """Compare two releases: their inputs, their models and their lists."""
    from yelp_pipeline.core.forgotten import Forgotten
    from yelp_pipeline.release.diff import diff
    from yelp_pipeline.release.journal import Journal
    from yelp_pipeline.release.reader import Release

    paths = cli.settings.paths
    if user is not None and user in Forgotten.read(paths):
        raise PipelineError(
            "That user is forgotten, so no list of theirs is shown.", "Name another."
        )
    after = Release.named(paths, new) if new else Release.live(paths)
    before = Release.named(paths, old or Journal.read(paths).release_before(paths, after.id))
    with cli.working():
        result = diff(before, after, user)
    cli.print(result, lambda: print_diff(result))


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

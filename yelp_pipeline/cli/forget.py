"""The commands that forget users, and that back up and restore a home."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from yelp_pipeline.cli.common import Invocation, command
from yelp_pipeline.cli.export import then_export


@command
@then_export
def forget(
    cli: Invocation,
    user_ids: Annotated[
        list[str] | None, typer.Argument(metavar="USER_ID...", show_default=False)
    ] = None,
    now: Annotated[
        bool, typer.Option("--now", help="Also erase every forgotten user from the home's files.")
    ] = False,
) -> None:
    """Stop serving users now, keep them out for good, and erase them within 30 days."""
    from yelp_pipeline.core.forgotten import Forgotten
    from yelp_pipeline.monitoring.erasure import describe_erasure, erasure_status
    from yelp_pipeline.refresh import forgetting

    outcome, only_erases = None, now and not user_ids and Forgotten.read(cli.settings.paths)
    with cli.working():
        if not only_erases:
            outcome = forgetting.forget(cli.settings, user_ids or [])
        if now:
            forgetting.erase_if_due(cli.settings, now=True)
    erasure = erasure_status(cli.settings)
    lines = [f"Release {outcome.release_id} is live, without them."] if outcome else []
    lines.append(describe_erasure(erasure))
    if user_ids:
        lines.append(f"Keep a new copy of {cli.settings.paths.journal} with your backups.")
    cli.print((asdict(outcome) if outcome else {}) | {"erasure": erasure}, "\n".join(lines))


@command
def backup(
    cli: Invocation,
    folder: Annotated[Path, typer.Argument(help="A new folder outside the home.")],
) -> None:
    """Copy the warehouse and the journal, from which `run` can rebuild the rest."""
    from yelp_pipeline.refresh.backups import back_up

    with cli.working():
        back_up(cli.settings.paths, folder := folder.expanduser().absolute())
    cli.print({"backup": folder}, f"The backup is in {folder}.")


@command
@then_export
def restore(
    cli: Invocation,
    folder: Annotated[
        Path | None,
        typer.Argument(help="What `backup` wrote.", show_default="keep the warehouse"),
    ] = None,
    journal: Annotated[
        Path | None,
        typer.Option(help="Your latest copy of journal.json.", show_default="the home's own"),
    ] = None,
) -> None:
    """Restore the warehouse, and reapply the blocks and erasures made since the backup."""
    from yelp_pipeline.refresh import backups

    with cli.working():
        replaced = backups.restore(cli.settings, folder, journal)
    said = "The home is restored. `yelp-pipeline run` builds a release from it."
    if replaced:
        said += f" The earlier warehouse is kept until you delete {replaced}."
    cli.print({"replaced": replaced}, said)

"""`yelp-pipeline export`, and the export that follows each command that changes what is live."""

from collections.abc import Callable
from contextlib import suppress
from functools import wraps
from typing import Annotated, Any

import typer

from yelp_pipeline.cli.common import Invocation, command
from yelp_pipeline.core.errors import PipelineError


@command
def export(
    cli: Invocation,
    take_over: Annotated[
        bool,
        typer.Option("--take-over", help="Take the targets from the home that this one replaces."),
    ] = False,
) -> None:
    """Bring PostgreSQL and the exported files up to the live release."""
    from yelp_pipeline.refresh import exporting
    from yelp_pipeline.release.reader import Release

    if not cli.settings.export.is_on:
        fix = "Set `export.postgres_url` or `export.files_url`; docs/exports.md shows how."
        raise PipelineError("No export has a target.", fix)
    Release.live(cli.settings.paths)
    with cli.working():
        exports = exporting.export(cli.settings, take_over=take_over)
    lines = (f"Release {each['release_id']} is at {each['location']}." for each in exports)
    cli.print({"exports": exports}, "\n".join(lines))


def then_export(function: Callable[..., None]) -> Callable[..., None]:
    """Export after a command, also after one that changed the live release and then failed."""

    @wraps(function)
    def run(cli: Invocation, **options: Any) -> None:
        from yelp_pipeline.refresh import exporting

        current = cli.settings.paths.current
        before = current.resolve()
        try:
            function(cli, **options)
        except Exception:
            if current.resolve() != before:
                # Its failure is logged and recorded, and must not hide the command's own.
                with suppress(PipelineError), cli.working():
                    exporting.export(cli.settings)
            raise
        with cli.working():
            exporting.export(cli.settings)

    return run

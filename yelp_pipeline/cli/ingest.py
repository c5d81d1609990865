"""`yelp-pipeline ingest`."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from yelp_pipeline.cli.common import Invocation, command, print_table, printable
from yelp_pipeline.cli.export import then_export
from yelp_pipeline.core.errors import PipelineError

if TYPE_CHECKING:
    from yelp_pipeline.ingest.report import Report


@command
@then_export
def ingest(
    cli: Invocation,
    source: Annotated[
        Path | None, typer.Option(help="The Yelp zip or tar, a folder, or one file.")
    ] = None,
    replace: Annotated[
        bool, typer.Option("--replace", help="Put the source in place of all stored data.")
    ] = False,
    undo: Annotated[
        int | None, typer.Option(metavar="BATCH", help="Take this batch back out.")
    ] = None,
    accept: Annotated[
        bool,
        typer.Option(
            "--accept",
            help="Apply all rows of a repeated file, a mass removal, or reviews dated far ahead.",
        ),
    ] = False,
) -> None:
    """Load and validate Yelp files as one batch, or undo a batch."""
    from yelp_pipeline.ingest import load
    from yelp_pipeline.ingest.undo import undo as undo_batch
    from yelp_pipeline.refresh.operations import apply_closures

    if source is not None and undo is None:
        with cli.working():
            report = load.ingest(cli.settings, source, replace, accept)
            apply_closures(cli.settings)
        cli.print(asdict(report), lambda: print_report(report))
    elif undo is not None and source is None and not replace:
        with cli.working():
            state = undo_batch(cli.settings, undo, accept)
            apply_closures(cli.settings)
        left = [batch["id"] for batch in state.batches] if state else []
        done = f"Batch {undo} is undone. The next run publishes without it."
        cli.print({"undone": undo, "batches": left}, done)
    else:
        raise PipelineError(
            "Say what to do.",
            "Give either --source PATH, perhaps with --replace, or --undo BATCH.",
        )


def print_report(report: "Report") -> None:
    from yelp_pipeline.ingest.report import COUNTS

    if report.files:
        rows = (
            [file.name, file.table, *(f"{getattr(file, count):,}" for count in COUNTS)]
            for file in report.files
        )
        print_table(["file", "table", *COUNTS], rows)
    for line in report.notes():
        print(printable(line))

"""`yelp-pipeline generate`."""

from pathlib import Path
from typing import Annotated

import typer

from yelp_pipeline.cli.common import Invocation, command, print_table


@command
def generate(
    cli: Invocation,
    out: Annotated[Path, typer.Option(help="The folder to write the five files to.")],
    reviews: Annotated[
        int, typer.Option(help="How many reviews; the official download has 6990280.")
    ] = 20_000,
    seed: Annotated[int, typer.Option(min=0, help="The same seed gives the same files.")] = 0,
    metros: Annotated[
        int | None, typer.Option(help="How many metros.", show_default="11 at the official size")
    ] = None,
) -> None:
    """Write synthetic data in the layout of the official download."""
    from yelp_pipeline.demo import generator

    with cli.working():
        counts = generator.generate(out, reviews, seed, metros)
    files = [(str(path), rows, path.stat().st_size) for path, rows in counts.items()]
    columns = "path", "rows", "bytes"
    result = {"synthetic": True, "files": [dict(zip(columns, f, strict=True)) for f in files]}
    cells = ((path, f"{rows:,}", f"{size:,}") for path, rows, size in files)
    cli.print(result, lambda: print_table(columns, cells, "Synthetic data"))

"""The command that asks a live model about rows of one's own."""

import sys
from pathlib import Path
from typing import Annotated, Literal

import typer

from yelp_pipeline.cli.common import Invocation, command


@command
def predict(
    cli: Invocation,
    model: Annotated[Literal["sentiment", "quality", "rating"], typer.Argument(show_default=False)],
    file: Annotated[
        Path,
        typer.Argument(
            help="JSON Lines, or - for standard input. A line is {text} for sentiment, a Yelp "
            "review for quality, and {user_id, business_id} for rating.",
            show_default=False,
        ),
    ],
) -> None:
    """Print one JSON line for each line of the file, in order, from the live release's model."""
    from yelp_pipeline.core.forgotten import Forgotten
    from yelp_pipeline.registry.models import model_class
    from yelp_pipeline.release.predictions import predict_lines
    from yelp_pipeline.release.reader import Release

    cli.settings.apply_limits()
    served = model_class(model).load(Release.live(cli.settings.paths).model_folder(model))
    with sys.stdin.buffer if str(file) == "-" else file.open("rb") as lines:
        sys.stdout.writelines(predict_lines(served, lines, Forgotten.read(cli.settings.paths)))

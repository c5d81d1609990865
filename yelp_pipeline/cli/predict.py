"""The command that asks a live model about rows of one's own."""

import sys
from pathlib import Path
from typing import Annotated, Literal

import typer

from yelp_pipeline.cli.common import ConfigOption, HomeOption, JsonOption, command


def predict(
    model: Annotated[Literal["sentiment", "quality", "rating"], typer.Argument(show_default=False)],
    file: Annotated[
        Path,
        typer.Argument(
            help="JSON Lines, or - for standard input. A line is {text} for sentiment, a Yelp "
            "review for quality, and {user_id, business_id} for rating.",
            show_default=False,
        ),
    ],
    home: HomeOption = None,
    config: ConfigOption = None,
    as_json: JsonOption = False,
) -> None:
    """Print one JSON line for each line of the file, in order, from the live release's model."""
    with command(home, config) as settings:
        from yelp_pipeline.registry.models import model_class
        from yelp_pipeline.release.predictions import predict_lines
        from yelp_pipeline.release.reader import Release

        settings.apply_limits()
        served = model_class(model).load(Release.live(settings.paths).model_folder(model))
        with sys.stdin.buffer if str(file) == "-" else file.open("rb") as lines:
            sys.stdout.writelines(predict_lines(served, lines))

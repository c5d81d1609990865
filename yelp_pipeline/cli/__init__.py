"""The `yelp-pipeline` command. Modules here import the pipeline inside their commands, so that
`--help` and look-ups stay quick."""

import typer

app = typer.Typer(
    help="Restaurant recommendations from Yelp data: ingest, retrain, publish.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)


def main() -> None:
    app()

"""The `yelp-pipeline` command. Modules here import the pipeline inside their commands, so that
`--help` and look-ups stay quick."""

import atexit
import gc
import io
import os
import sys

import typer

from yelp_pipeline.cli import (
    evaluate,
    export,
    forget,
    generate,
    ingest,
    operate,
    predict,
    recommend,
    run,
    serve,
    similar,
    status,
    study,
    up,
)

app = typer.Typer(
    help="Restaurant recommendations from Yelp data: ingest, retrain, publish.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)

# One Yelp id in 64 starts with a dash, and must not be taken for an option.
TAKES_IDS = {"ignore_unknown_options": True}

for function in (run.demo, run.run, ingest.ingest, up.up, generate.generate, study.study):
    app.command(rich_help_panel="Build")(function)
app.command(rich_help_panel="Build", cls=evaluate.ListOptions)(evaluate.evaluate)

app.command(rich_help_panel="Ask", context_settings=TAKES_IDS)(recommend.recommend)
app.command(rich_help_panel="Ask")(predict.predict)
app.command(rich_help_panel="Ask")(serve.serve)
app.add_typer(similar.app, name="similar", rich_help_panel="Ask")

for operation in (status.status, operate.diff, operate.rollback, operate.resume, operate.take_over):
    app.command(rich_help_panel="Operate")(operation)
app.command(rich_help_panel="Operate")(export.export)
for blocking in (operate.block, operate.unblock, forget.forget):
    app.command(rich_help_panel="Operate", context_settings=TAKES_IDS)(blocking)
for keeping in (forget.backup, forget.restore):
    app.command(rich_help_panel="Operate")(keeping)


def allow_any_text() -> None:
    """Names, arguments and paths may hold any character, whatever the locale is."""
    if sys.getfilesystemencoding() == "ascii":
        # No locale was chosen, and only a new interpreter can switch to UTF-8 throughout.
        command = [sys.executable, "-X", "utf8", *sys.orig_argv[1:]]
        os.execve(sys.executable, command, os.environ | {"PYTHONUTF8": "1"})
    if isinstance(sys.stdout, io.TextIOWrapper) and sys.stdout.errors == "strict":
        sys.stdout.reconfigure(errors="backslashreplace")


def main() -> None:
    allow_any_text()
    # Importing the libraries makes millions of objects that live on, and collecting finds nothing.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    app()

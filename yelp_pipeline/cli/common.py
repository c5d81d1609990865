"""What every command shares: its options, its two streams, and how it fails."""

import json
import logging
import os
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from yelp_pipeline.core import progress
from yelp_pipeline.core.errors import explain

if TYPE_CHECKING:
    from yelp_pipeline.settings import Settings

HomeOption = Annotated[
    Path | None, typer.Option("--home", help="The home folder.", show_default="./var")
]
ConfigOption = Annotated[Path | None, typer.Option("--config", help="A TOML file of settings.")]
JsonOption = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]

# Names and reviews come from strangers, and a control character could drive the terminal.
CONTROL_CHARACTERS = dict.fromkeys([*range(9), *range(11, 32), *range(127, 160)], " ")


@contextmanager
def command(home: Path | None, config: Path | None, **overrides: Any) -> Iterator["Settings"]:
    """Load the settings, and turn a failure in the block into its cause and fix."""
    from yelp_pipeline.settings import TRACEBACK_VARIABLE, load_settings

    try:
        yield load_settings(config, home=home, **overrides)
    except (typer.Exit, BrokenPipeError):
        raise
    except Exception as error:
        if os.environ.get(TRACEBACK_VARIABLE):
            raise
        print(f"Error: {plain(explain(error))}", file=sys.stderr)
        raise typer.Exit(1) from None


@contextmanager
def working(settings: "Settings") -> Iterator[None]:
    """Apply the thread and memory limits, and show logs and progress on standard error."""
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskID, TextColumn, TimeElapsedColumn

    settings.apply_limits()
    console = Console(stderr=True)
    columns = TextColumn("{task.description}", markup=False), BarColumn(), TimeElapsedColumn()
    tasks: dict[str, TaskID] = {}

    def show(label: str, done: float, total: float) -> None:
        if label not in tasks:
            tasks[label] = bars.add_task(plain(label))
        bars.update(tasks[label], completed=done, total=total, visible=done < total)

    hidden = not console.is_terminal
    with Progress(
        *columns, console=console, transient=True, redirect_stdout=False, disable=hidden
    ) as bars:
        log, handler = logging.getLogger("yelp_pipeline"), logging.StreamHandler(sys.stderr)
        log.setLevel(logging.INFO)
        log.addHandler(handler)
        token = progress.listener.set(show)
        try:
            yield
        finally:
            progress.listener.reset(token)
            log.removeHandler(handler)


def answer(result: Any, as_json: bool, describe: Callable[[], None]) -> None:
    """Print the result on standard output, as JSON or as `describe` puts it."""
    if as_json:
        print(json.dumps(result, default=str))
    else:
        describe()


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]], title: str = "") -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Table

    table = Table(title=plain(title), title_justify="left", box=box.SIMPLE_HEAD, show_edge=False)
    for name in header:
        table.add_column(name, overflow="fold")
    for row in rows:
        table.add_row(*("" if cell is None else plain(cell) for cell in row))
    width = None if sys.stdout.isatty() else 200
    Console(markup=False, emoji=False, highlight=False, width=width).print(table)


def plain(value: object) -> str:
    return str(value).translate(CONTROL_CHARACTERS)

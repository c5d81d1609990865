"""What every command shares: its options, its two streams, and how it fails."""

import inspect
import json
import logging
import os
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property, wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from yelp_pipeline.core import progress
from yelp_pipeline.core.errors import explain

if TYPE_CHECKING:
    from yelp_pipeline.settings import Settings

# Names and reviews come from strangers, and a control character could drive the terminal.
CONTROL_CHARACTERS = dict.fromkeys([*range(9), *range(11, 32), *range(127, 160)], " ")


@dataclass(kw_only=True)
class Invocation:
    """The options that every command takes, and what follows from them."""

    home: Annotated[
        Path | None, typer.Option("--home", help="The home folder.", show_default="./var")
    ] = None
    config: Annotated[Path | None, typer.Option("--config", help="A TOML file of settings.")] = None
    as_json: Annotated[bool, typer.Option("--json", help="Print the result as JSON.")] = False

    @cached_property
    def settings(self) -> "Settings":
        return self.load_settings()

    def load_settings(self, **overrides: Any) -> "Settings":
        from yelp_pipeline.settings import load_settings

        return load_settings(self.config, home=self.home, **overrides)

    def print(self, result: Any, readable: str | Callable[[], None]) -> None:
        """Print the result as JSON, or else as a text, or by calling a function that prints."""
        if self.as_json:
            print(json.dumps(result, default=str))
        elif isinstance(readable, str):
            print(printable(readable))
        else:
            readable()

    @contextmanager
    def working(self) -> Iterator[None]:
        """Apply the thread and memory limits, and show logs and progress on standard error."""
        self.settings.apply_limits()
        with show_progress():
            yield


def command(function: Callable[..., None]) -> Callable[..., None]:
    """Pass a command the shared options as its first argument, and explain its failures."""
    shared = inspect.signature(Invocation).parameters
    _, *own = inspect.signature(function).parameters.values()

    @wraps(function)
    def run(**options: Any) -> None:
        try:
            function(Invocation(**{name: options.pop(name) for name in shared}), **options)
        except (typer.Exit, BrokenPipeError):
            raise
        except Exception as error:
            if os.environ.get("YELP_PIPELINE_TRACEBACK"):
                raise
            print(f"Error: {printable(explain(error))}", file=sys.stderr)
            raise typer.Exit(1) from None

    # Typer reads a command's options from these two attributes.
    parameters = [*own, *shared.values()]
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {each.name: each.annotation for each in parameters}
    return run


@contextmanager
def show_progress() -> Iterator[None]:
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskID, TextColumn, TimeElapsedColumn

    console = Console(stderr=True)
    columns = TextColumn("{task.description}", markup=False), BarColumn(), TimeElapsedColumn()
    tasks: dict[str, TaskID] = {}

    def show(label: str, done: float, total: float) -> None:
        if label not in tasks:
            tasks[label] = bars.add_task(printable(label))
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


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]], title: str = "") -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Table

    table = Table(
        title=printable(title), title_justify="left", box=box.SIMPLE_HEAD, show_edge=False
    )
    for name in header:
        table.add_column(name, overflow="fold")
    for row in rows:
        table.add_row(*("" if cell is None else printable(cell) for cell in row))
    width = None if sys.stdout.isatty() else 200
    Console(markup=False, emoji=False, highlight=False, width=width).print(table)


def printable(value: object) -> str:
    return str(value).translate(CONTROL_CHARACTERS)

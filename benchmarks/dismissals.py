"""What dismissals add to a refresh: `python -m benchmarks.dismissals HOME`.

The home must hold generated data. It gains three days of reviews, and the dismissals are undone.
"""

import json
from collections.abc import Iterator
from pathlib import Path

import typer

from benchmarks.harness import Bench, Row, Timed, timed_command
from benchmarks.ingest import one_more_day
from yelp_pipeline.core import sql
from yelp_pipeline.core.home import Home
from yelp_pipeline.release.reader import Release

DISMISSALS = 1_000_000


def speed(bench: Bench) -> Iterator[Row]:
    return measure(Home(bench.built_home()), DISMISSALS)


def measure(home: Home, count: int) -> Iterator[Row]:
    def call(*words: object) -> Timed:
        return timed_command(*words, "--home", home.root, "--json")

    def refresh() -> Timed:
        with home.temporary_folder() as folder:
            one_more_day(home, day := folder / "day.json")
            return call("run", "--source", day, "--no-retrain")

    # The first one may compile, or build what another version of the code left.
    refresh()
    without = refresh()
    with home.temporary_folder() as folder:
        write_dismissals(Release.live(home), count, source := folder / "dismissals.json")
        ingest = call("ingest", "--source", source)
    try:
        yield Row(f"Ingest {count:,} dismissals, to a live release", str(ingest), "", "", None)
        yield Row("`status` with them", str(call("status")), "", "", None)
        loaded, manifest = refresh(), Release.live(home).manifest
        added = loaded.seconds / without.seconds - 1
        yield Row(
            f"One more day, with {manifest.excluded_rows.dismissals:,} dismissals",
            f"{loaded}: {added:+.1%}",
            f"without them: {without}",
            "under 10% more",
            added < 0.1 and json.loads(loaded.result)["live"],
        )
    finally:
        call("ingest", "--undo", json.loads(ingest.result)["batch_id"])


def write_dismissals(live: Release, count: int, path: Path) -> None:
    """Each is of a listed row, so that each changes a list."""
    live.connect().execute(f"""COPY (
        SELECT user_id, business_id, true AS dismissed FROM recommendations
        USING SAMPLE {count} ROWS (reservoir, 0)
    ) TO {sql.literal(path)}""")


def main(home: Path, count: int = DISMISSALS) -> None:
    for row in measure(Home(home), count):
        print(" | ".join(filter(None, [row.work, row.ours, row.peer, row.target])), flush=True)


if __name__ == "__main__":
    typer.run(main)

"""Run ours beside the peers, and print one table. Run nothing else on the machine meanwhile."""

from pathlib import Path
from pkgutil import resolve_name
from typing import Annotated

import typer

from benchmarks.harness import Bench

OFFICIAL_REVIEWS = 6_990_280

SUITES = {
    "accuracy": [
        "lists:accuracy",
        "lookups:accuracy",
        "models:accuracy",
        "restaurants:accuracy",
        "opinions:accuracy",
        "yelp2018:accuracy",
        "ablation:accuracy",
        "freshness:accuracy",
    ],
    "speed": [
        "pipeline:phoenix",
        "models:speed",
        "restaurants:speed",
        "opinions:speed",
        "yelp2018:speed",
        "ingest:speed",
        "pipeline:scale",
        "pipeline:commands",
        "web:speed",
        "exports:speed",
        "serve:speed",
        "pipeline:nightly",
        "dismissals:speed",
        "erasure:speed",
        "airflow:speed",
    ],
    "refresh": ["refresh:generated", "refresh:real_text"],
    "shapes": ["pipeline:shapes"],
    "year": ["airflow:year"],
}
PARTS = [part for suite in SUITES.values() for part in suite]


def main(
    names: Annotated[
        list[str],
        typer.Argument(help=f"Suites ({', '.join(SUITES)}) or parts ({', '.join(PARTS)})."),
    ],
    data: Annotated[
        Path, typer.Option(envvar="YELP_DATA", help="A folder with phoenix/ and yelp2018/.")
    ],
    work: Annotated[Path, typer.Option(help="Scratch space: 60 GB at full size.")] = Path(
        "var/bench"
    ),
    reviews: Annotated[int, typer.Option(help="The size of generated data.")] = OFFICIAL_REVIEWS,
    baseline: Annotated[Path | None, typer.Option(help="A checkout to time beside ours.")] = None,
) -> None:
    if unknown := set(names) - {*SUITES, *PARTS}:
        raise typer.BadParameter(f"no such benchmark: {', '.join(sorted(unknown))}")
    work.mkdir(parents=True, exist_ok=True)
    bench = Bench(data.absolute(), work.absolute(), reviews, baseline and baseline.absolute())
    print("| Work | Ours | Beside | Target | Met |\n|---|---|---|---|---|")
    for part in (part for name in names for part in SUITES.get(name, [name])):
        for row in resolve_name(f"benchmarks.{part}")(bench):
            met = {True: "yes", False: "**no**", None: ""}[row.met]
            print(f"| {row.work} | {row.ours} | {row.peer} | {row.target} | {met} |", flush=True)


if __name__ == "__main__":
    typer.run(main)

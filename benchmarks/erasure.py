"""`forget` beside `block`, and the erasure: `python -m benchmarks.erasure HOME`.

The home must hold generated data, and loses 1,001 of its users for good.
"""

from collections.abc import Iterator
from pathlib import Path

import typer

from benchmarks.harness import Bench, Row, Timed, timed_command
from yelp_pipeline.core.home import Home
from yelp_pipeline.release.reader import Release, kept_ids

USERS = 1_000
# Repeats of one command differ by about this much.
NOISE = 1.1


def speed(bench: Bench) -> Iterator[Row]:
    return measure(Home(bench.built_home()), USERS)


def measure(home: Home, count: int) -> Iterator[Row]:
    def call(*words: object) -> Timed:
        return timed_command(*words, "--home", home.root, "--json")

    if not (live := Release.live(home)).manifest.synthetic:
        raise typer.BadParameter("forgetting cannot be undone, so give a home of generated data")
    with live.connect() as connection:
        authors = "SELECT DISTINCT user_id FROM review_scores ORDER BY hash(user_id) LIMIT ?"
        users = [each for (each,) in connection.execute(authors, [1 + count]).fetchall()]
        top = "SELECT business_id FROM popular_restaurants LIMIT 1"
        [(restaurant,)] = connection.execute(top).fetchall()
    block = call("block", restaurant)
    call("unblock", restaurant)
    for chosen in users[:1], users[1:]:
        forget = call("forget", *chosen)
        work, met = f"`forget` of {len(chosen):,}", forget.seconds <= NOISE * block.seconds
        yield Row(work, str(forget), f"`block`: {block}", "as fast", met)
    work = f"`forget --now`, with {len(kept_ids(home))} releases kept"
    yield Row(work, str(call("forget", "--now")), "", "", None)


def main(home: Path, count: int = USERS) -> None:
    for row in measure(Home(home), count):
        print(" | ".join(filter(None, [row.work, row.ours, row.peer, row.target])), flush=True)


if __name__ == "__main__":
    typer.run(main)

"""How long each view of the Recommendations page takes. For any home: `-m benchmarks.web HOME`."""

import statistics
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.harness import QUERY, Bench, Row
from yelp_pipeline.release.reader import Release
from yelp_pipeline.settings import Settings

VIEW_SECONDS, SEARCH_SECONDS = 0.3, 2.0
REPEATS = 5


def speed(bench: Bench) -> Iterator[Row]:
    yield from views_of(bench.built_home())


def views_of(home: Path) -> Iterator[Row]:
    """Each view, also for the busiest users and restaurants, without Airflow's login."""
    from fastapi.testclient import TestClient

    from yelp_pipeline.web.app import create_app
    from yelp_pipeline.web.report import write_report

    settings = Settings(home=home)
    settings.apply_limits()
    release, client = Release.live(settings.paths), TestClient(create_app(settings, lambda: True))
    size = f"{release.manifest.tables['review_scores'].rows:,} reviews in scope"

    def seconds(path: str, query: dict[str, str]) -> float:
        start = time.perf_counter()
        client.get(path, params=query, headers={"Accept": "text/html"}).raise_for_status()
        return time.perf_counter() - start

    for view, (path, queries) in requests(release).items():
        first = seconds(path, queries[0])
        times = [seconds(path, query) for query in (queries * REPEATS)[1:]]
        limit = SEARCH_SECONDS if path == "/text" else VIEW_SECONDS
        ours = (
            f"median {statistics.median(times) * 1000:.0f} ms, slowest {max(times) * 1000:.0f} ms"
        )
        ours += f"; the server's first {first * 1000:.0f} ms"
        yield Row(f"{view}, {size}", ours, "", f"{limit * 1000:.0f} ms", max(times) <= limit)

    with TemporaryDirectory() as folder:
        start = time.perf_counter()
        write_report(release, settings, Path(folder, "report.html"))
        yield Row(f"The report, {size}", f"{time.perf_counter() - start:.2f} s", "", "", None)


def requests(release: Release) -> dict[str, tuple[str, list[dict[str, str]]]]:
    def busiest_and_some(column: str) -> list[str]:
        counted = f"SELECT {column} FROM review_scores GROUP BY {column} ORDER BY"
        query = f"({counted} count(*) DESC LIMIT 2) UNION ALL ({counted} hash({column}) LIMIT 3)"
        return [each for (each,) in release.connect().sql(query).fetchall()]

    users, places = busiest_and_some("user_id"), busiest_and_some("business_id")
    return {
        "Overview": ("/", [{}]),
        "User search and samples": ("/users", [{}, *({"q": each[:2]} for each in users)]),
        "User view": ("/user", [{"id": each} for each in users]),
        "Restaurant search": ("/restaurants", [{}, {"q": "a"}, {"q": "pizza house"}]),
        "Restaurant view": ("/restaurant", [{"id": each} for each in places]),
        "Sentiment of a text": ("/api/sentiment", [{"text": QUERY}]),
        "Text view, with review search": ("/text", [{"text": QUERY}]),
    }


if __name__ == "__main__":
    for row in views_of(Path(sys.argv[1])):
        print(f"{row.work}: {row.ours}{' MISSED' if row.met is False else ''}")

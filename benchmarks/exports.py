"""The export to PostgreSQL beside a bare COPY. For any home: `-m benchmarks.exports HOME`.

It starts a server with default settings in the temporary folder, and needs 10 GB there at the
official size. The bare COPY reads ready-made CSV files on the server's own disk, into tables with
the same columns and indexes. Only the export has to verify, decode, send, analyse and switch.
"""

import sys
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness import Bench, Row, timed
from tests.system.servers import Postgres
from yelp_pipeline.core import sql
from yelp_pipeline.core.files import sync
from yelp_pipeline.release.export import postgres
from yelp_pipeline.release.export.copies import ExportRequest
from yelp_pipeline.release.export.postgres_tables import INDEXES, convert
from yelp_pipeline.release.reader import Release
from yelp_pipeline.settings import Settings

MAX_RATIO = 1.3


def speed(bench: Bench) -> Iterator[Row]:
    yield compare(bench.built_home())


def compare(home: Path) -> Row:
    release = Release.live(Settings(home=home).paths)
    with Postgres.running(options=()) as server:
        bare = sum(bare_copy(server, release, table) for table in release.manifest.tables)
        ours = timed(export, home, server.url())
    rows, ratio = sum(each.rows for each in release.manifest.tables.values()), ours.seconds / bare
    peer = f"bare COPY and indexes: {bare:.3g} s; ratio {ratio:.2f}"
    work = f"Export to PostgreSQL, {rows:,} rows"
    return Row(work, str(ours), peer, f"{MAX_RATIO} times", ratio <= MAX_RATIO)


def bare_copy(server: Postgres, release: Release, table: str) -> float:
    columns, query = convert(f"FROM {sql.parquet(release.parquet(table))}")
    file = server.folder / f"{table}.csv"
    sql.connect().execute(f"COPY ({query}) TO {sql.literal(file)} (HEADER false)")
    file.chmod(0o644)
    # Writing the file out must not slow the load down.
    sync(file)
    with server.connect() as connection:
        start = time.perf_counter()
        with connection.transaction():
            connection.execute(f"CREATE TABLE bare ({columns})")
            connection.execute(f"COPY bare FROM {sql.literal(file)} (FORMAT csv, FREEZE)")
            for index in INDEXES[table]:
                connection.execute(f"CREATE INDEX ON bare ({index})")
        seconds = time.perf_counter() - start
        connection.execute("DROP TABLE bare")
        connection.execute("CHECKPOINT")
    file.unlink()
    return seconds


def export(home: Path, url: str) -> tuple[float, None]:
    """What `yelp-pipeline export` does, without leaving a record of this server in the home."""
    settings = Settings(home=home, export={"postgres_url": url})
    settings.apply_limits()
    start = time.perf_counter()
    request = ExportRequest.of(settings.paths, drop_older=False, take_over=False)
    postgres.export(request, settings.export)
    return time.perf_counter() - start, None


if __name__ == "__main__":
    row = compare(Path(sys.argv[1]))
    print(f"{row.work}: {row.ours}; {row.peer}{'' if row.met else ' MISSED'}")

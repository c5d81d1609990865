"""Writes the five files of the official download, with every row marked as synthetic."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from yelp_pipeline.core import progress, sql
from yelp_pipeline.core.errors import PipelineError
from yelp_pipeline.core.files import atomic_write
from yelp_pipeline.core.parallel import parallel_map
from yelp_pipeline.demo.rows import ArrowColumns, RowGenerator
from yelp_pipeline.demo.size import DatasetSize

TABLES = "business", "review", "user", "tip", "checkin"
CHUNK_SIZE = 20_000
SYNTHETIC_SUFFIX = b'"synthetic":true}\n'
AS_JSON = "SELECT to_json(line) || chr(10) FROM (SELECT *, true AS synthetic FROM chunk) AS line"


def generate(out: Path, reviews: int, seed: int = 0, metros: int | None = None) -> dict[Path, int]:
    """Write the files, and count the rows of each. The same arguments give the same bytes."""
    size = DatasetSize.for_reviews(reviews, metros)
    paths = {table: out / f"yelp_academic_dataset_{table}.json" for table in TABLES}
    for path in paths.values():
        if path.exists() and not is_generated(path):
            cause = f"{path} exists and is not generated data, so it is left alone."
            raise PipelineError(cause, "Choose another folder.")

    rng = np.random.default_rng(seed)
    rows = RowGenerator(rng, size)
    businesses = size.restaurants + size.other_businesses
    counts = businesses, size.reviews, size.users, size.tips, businesses
    return {
        path: write(path, getattr(rows, table), count, rng)
        for (table, path), count in zip(paths.items(), counts, strict=True)
    }


def is_generated(path: Path) -> bool:
    with path.open("rb") as lines:
        return path.stat().st_size > 0 and all(line.endswith(SYNTHETIC_SUFFIX) for line in lines)


def write(
    path: Path,
    columns: Callable[[np.random.Generator, slice], ArrowColumns],
    count: int,
    rng: np.random.Generator,
) -> int:
    starts = range(0, count, CHUNK_SIZE)
    rngs = dict(zip(starts, rng.spawn(len(starts)), strict=True))

    def render(start: int) -> pa.Table:
        with sql.connect() as connection:
            chunk = pa.table(columns(rngs[start], slice(start, start + CHUNK_SIZE)))
            return connection.register("chunk", chunk).sql(AS_JSON).to_arrow_table()

    written = 0
    with atomic_write(path) as temporary, temporary.open("wb") as file:
        for lines in parallel_map(render, progress.track(starts, path.name)):
            written += len(lines)
            for chunk in lines.column(0).chunks:
                file.write(chunk.buffers()[2][: pc.sum(pc.binary_length(chunk)).as_py()])
    return written

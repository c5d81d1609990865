"""One shard of the lists. Users are in order of metro, so it has few metros or part of one."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from yelp_pipeline.core import progress
from yelp_pipeline.core.parallel import parallel_map
from yelp_pipeline.rating.model import RatingModel
from yelp_pipeline.recommend.carried import CarriedLists
from yelp_pipeline.recommend.lists.builder import SCHEMA
from yelp_pipeline.recommend.lists.fill import MAX_STORED_ROWS
from yelp_pipeline.recommend.model import RecommenderModel

BATCH_USERS = 64_000
# Dismissed rows are taken out later, so a user with many needs more spares to keep a personal list.
MAX_DISMISSALS, EXTRA_SPARES = (3, 15), np.array([0, 15, MAX_STORED_ROWS])
# Small enough that a look-up of one user reads little.
ROW_GROUP_ROWS = 120_000


def write_candidates(
    model: RecommenderModel,
    rating: RatingModel,
    shard: int,
    shards: int,
    folder: Path,
    carry: CarriedLists | None = None,
    dismissals: np.ndarray | None = None,
) -> None:
    """Write the shard's lists and their spares, by snapshot numbers, to `candidates.parquet`.

    Both models need features from one snapshot. No list depends on the number of shards.
    `dismissals` has each user's count of them.
    """
    builder = replace(model.builder, rating=rating)
    audience = builder.state.audience.sort_values("metro", kind="stable")
    mine = audience.iloc[len(audience) * shard // shards : len(audience) * (shard + 1) // shards]
    counts = np.zeros(len(mine), int) if dismissals is None else dismissals[mine["user"]]
    mine = mine.assign(extra=EXTRA_SPARES[np.searchsorted(MAX_DISMISSALS, counts)])
    carried = carry.rows(builder, mine[mine["extra"] == 0]) if carry else SCHEMA.empty_table()
    others = mine[~np.isin(mine["user"], carried["user"])]

    def make(start: int) -> pa.Table:
        groups = others.iloc[start : start + BATCH_USERS].groupby("extra")
        return pa.concat_tables(
            replace(builder, extra_spares=int(extra)).make(users) for extra, users in groups
        )

    repetitive = ["rank", "business", "source", "like_business", "like_stars"]
    with pq.ParquetWriter(
        folder / "candidates.parquet", SCHEMA, compression="lz4", use_dictionary=repetitive
    ) as writer:
        if len(carried):
            writer.write_table(carried, ROW_GROUP_ROWS)
        starts = progress.track(range(0, len(others), BATCH_USERS), f"Lists, shard {shard + 1}")
        for rows in parallel_map(make, starts):
            writer.write_table(rows, ROW_GROUP_ROWS)

"""The metros' popular lists, and what it takes to fill a user's list from them with no model."""

from pathlib import Path

from yelp_pipeline.core import sql
from yelp_pipeline.recommend.lists.state import ListState


def write_popular(state: ListState, folder: Path) -> None:
    with state.connect() as connection:
        for name in ("catalogue", "user_metros", "visited"):
            sql.write_parquet(connection, f"FROM {name}", folder / f"{name}.parquet")

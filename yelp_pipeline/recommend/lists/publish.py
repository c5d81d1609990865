"""The published tables, made from the shards without the blocked restaurants or any model."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from yelp_pipeline.core import sql
from yelp_pipeline.recommend.lists.fill import fill_lists, set_allowed

if TYPE_CHECKING:
    from yelp_pipeline.learning.inputs import StepInputs


def add_published_views(
    connection: sql.Connection, inputs: "StepInputs", blocked_ids: Iterable[str]
) -> None:
    """Define `recommendations`, `popular_restaurants` and `expected_lists (user_id, length)`.

    Reading `recommendations` sorts every row, so copy it once. Unknown blocked ids do no harm.
    """
    add_list_views(connection, inputs.folders)
    set_allowed(connection, "FROM catalogue", blocked_ids)
    connection.execute(sql.script(__file__, "blocks"))
    fill_lists(
        connection,
        users_query="FROM user_metros SEMI JOIN out_of_spares USING (user)",
        rows_query="FROM candidates SEMI JOIN out_of_spares USING (user)",
    )
    connection.execute(sql.script(__file__, "published"))


def add_list_views(connection: sql.Connection, folders: Mapping[str, Path]) -> None:
    """Views of what the steps wrote: `candidates`, `listed_users`, and the list state's tables."""
    sql.add_views(connection, folders["popular"])
    shards = [folders[name] for name in sorted(folders) if name.startswith("lists_")]
    sql.add_view(connection, "candidates", *(shard / "candidates.parquet" for shard in shards))
    sql.add_view(connection, "listed_users", folders["snapshot"] / "users.parquet")

"""From the shards to the published tables, without the blocked restaurants. It needs no model."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from yelp_pipeline.core import sql
from yelp_pipeline.recommend.lists.fill import allow, fill

if TYPE_CHECKING:
    from yelp_pipeline.learning.evidence import Evidence


def add_published_views(
    connection: sql.Connection, evidence: "Evidence", blocked_ids: Iterable[str]
) -> None:
    """Define `recommendations`, `popular_restaurants` and `expected_lists (user_id, length)`.

    Reading `recommendations` sorts every row, so copy it once. Unknown blocked ids do no harm.
    """
    add_list_views(connection, evidence.folders)
    allow(connection, "FROM catalogue", blocked_ids)
    connection.execute(sql.script(__file__, "blocks"))
    fill(
        connection,
        wanted="FROM user_metros SEMI JOIN out_of_spares USING (user)",
        offered="FROM candidates SEMI JOIN out_of_spares USING (user)",
    )
    connection.execute(sql.script(__file__, "published"))


def add_list_views(connection: sql.Connection, folders: Mapping[str, Path]) -> None:
    """Views of what the steps wrote: `candidates`, `listed_users`, and the popular step's facts."""
    sql.add_views(connection, folders["popular"])
    shards = [folders[name] for name in sorted(folders) if name.startswith("lists_")]
    sql.add_view(connection, "candidates", *(shard / "candidates.parquet" for shard in shards))
    sql.add_view(connection, "listed_users", folders["snapshot"] / "users.parquet")

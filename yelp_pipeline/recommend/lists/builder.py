"""From a recommender's ranking to full lists, for publishing, `predict` and evaluation alike."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa

from yelp_pipeline.core.parallel import parallel_map
from yelp_pipeline.recommend.lists.fill import LIST_LENGTH, fill_lists, set_allowed
from yelp_pipeline.recommend.lists.rules import apply_rules
from yelp_pipeline.recommend.lists.state import ListState
from yelp_pipeline.recommend.recommenders.base import Recommender

SPARES = 5
# How many rows the recommender is asked for. At full variety it is three times as many.
DEPTH = 20
BATCH_SIZE = 3840

SCHEMA = pa.schema(
    {
        "user": pa.int32(),
        "rank": pa.int8(),
        "business": pa.int32(),
        "score": pa.float32(),
        "predicted_stars": pa.float32(),
        "source": pa.string(),
        "like_business": pa.int32(),
        "like_stars": pa.int8(),
    }
)


@dataclass(frozen=True)
class ListBuilder:
    recommender: Recommender
    state: ListState
    variety: float

    def make(self, audience: pd.DataFrame) -> pa.Table:
        """The lists of these rows of the audience, with spares ranked after them.

        Spares come only from the recommender or from friends, so they obey the same rules.
        `predicted_stars` is left to the caller.
        """
        users, by_friends = audience["user"].to_numpy(), audience["by_friends"].to_numpy()
        known = audience[~by_friends]
        pieces = (known.iloc[at : at + BATCH_SIZE] for at in range(0, len(known), BATCH_SIZE))
        personal = parallel_map(self._personal, pieces)
        from_friends = self.to_table(self._friend_picks(users[by_friends]), "friends")
        ranked = pa.concat_tables([*personal, from_friends])

        listed = ranked["user"].to_numpy()
        short = np.setdiff1d(users, listed[ranked["rank"].to_numpy() == LIST_LENGTH])
        if not len(short):
            return ranked
        is_short = np.isin(listed, short)
        filled = fill_up(self.state, short, ranked.filter(is_short))
        return pa.concat_tables([ranked.filter(~is_short), filled])

    def _personal(self, audience: pd.DataFrame) -> pa.Table:
        depth = round(DEPTH * (1 + 2 * self.variety))
        users, metros = audience["user"].to_numpy(), audience["metro"].to_numpy()
        return self.to_table(self.recommender.recommend(users, metros, depth), "personal")

    def _friend_picks(self, users: np.ndarray) -> pd.DataFrame:
        wanted = np.isin(self.state.column("friend_picks", "user"), users)
        picks = self.state.tables["friend_picks"].filter(wanted).to_pandas()
        return picks.assign(score=picks["friends"])

    def to_table(self, ranked: pd.DataFrame, source: str) -> pa.Table:
        """Apply the rules on chains and variety. A column of `SCHEMA` that is missing is null."""
        chains, cuisines = (self.state.column("catalogue", name) for name in ("chain", "cuisine"))
        rows = apply_rules(ranked, chains, cuisines, self.variety, LIST_LENGTH + SPARES)
        given = {name: pa.array(rows[name]) for name in rows}
        given["source"] = pa.repeat(source, len(rows))
        columns = [given.get(name, pa.nulls(len(rows))) for name in SCHEMA.names]
        return pa.table(columns, SCHEMA.names).cast(SCHEMA)


def fill_up(
    state: ListState, users: np.ndarray, ranked: pa.Table, restaurants: str = "FROM catalogue"
) -> pa.Table:
    """Complete these users' lists with the most popular of the `restaurants`."""
    with state.connect() as connection:
        connection.register("short", pa.table({"user": users}))
        connection.register("so_far", ranked)
        set_allowed(connection, restaurants)
        fill_lists(connection, "FROM user_metros SEMI JOIN short USING (user)", "FROM so_far")
        return connection.sql("FROM filled ORDER BY user, rank").to_arrow_table().cast(SCHEMA)

"""From a recommender's offers to full lists. Publishing, `predict` and measuring all come here."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa

from yelp_pipeline.core.parallel import parallel_map
from yelp_pipeline.recommend.lists.fill import LIST_LENGTH, allow, fill
from yelp_pipeline.recommend.lists.rules import arrange
from yelp_pipeline.recommend.lists.state import ListState
from yelp_pipeline.recommend.recommenders.base import Recommender

SPARES = 5
# Asked of the recommender. Variety needs more to choose from, up to three times as many.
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
        "distance_km": pa.float32(),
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

        Only rows that a recommender or friends offered have spares, so a spare breaks no rule.
        `predicted_stars` is left to the caller.
        """
        users, by_friends = audience["user"].to_numpy(), audience["by_friends"].to_numpy()
        known = audience[~by_friends]
        pieces = (known.iloc[at : at + BATCH_SIZE] for at in range(0, len(known), BATCH_SIZE))
        own = parallel_map(lambda piece: self.arranged(self._offers(piece), "personal"), pieces)
        borrowed = self.arranged(self._friend_picks(users[by_friends]), "friends")
        offered = pa.concat_tables([*own, borrowed])

        listed = offered["user"].to_numpy()
        short = np.setdiff1d(users, listed[offered["rank"].to_numpy() == LIST_LENGTH])
        if not len(short):
            return offered
        is_short = np.isin(listed, short)
        filled = fill_up(self.state, short, offered.filter(is_short))
        return pa.concat_tables([offered.filter(~is_short), filled])

    def _offers(self, audience: pd.DataFrame) -> pd.DataFrame:
        depth = round(DEPTH * (1 + 2 * self.variety))
        users, metros = audience["user"].to_numpy(), audience["metro"].to_numpy()
        ranked = self.recommender.recommend(users, metros, depth)
        # A reason shows no more than this, and the few values that remain take little space.
        return ranked.assign(distance_km=ranked["distance_km"].round(1))

    def _friend_picks(self, users: np.ndarray) -> pd.DataFrame:
        wanted = np.isin(self.state.column("friend_picks", "user"), users)
        picks = self.state.tables["friend_picks"].filter(wanted).to_pandas()
        return picks.assign(score=picks["friends"])

    def arranged(self, ranked: pd.DataFrame, source: str) -> pa.Table:
        """The offers under the rules on chains and variety, with null for any column they lack."""
        chains, cuisines = (self.state.column("catalogue", name) for name in ("chain", "cuisine"))
        rows = arrange(ranked, chains, cuisines, self.variety, LIST_LENGTH + SPARES)
        given = {name: pa.array(rows[name]) for name in rows}
        given["source"] = pa.repeat(source, len(rows))
        columns = [given.get(name, pa.nulls(len(rows))) for name in SCHEMA.names]
        return pa.table(columns, SCHEMA.names).cast(SCHEMA)


def fill_up(
    state: ListState, users: np.ndarray, offered: pa.Table, restaurants: str = "FROM catalogue"
) -> pa.Table:
    """The users' lists: what they were offered, and then the most popular of the restaurants."""
    with state.connect() as connection:
        connection.register("short", pa.table({"user": users}))
        connection.register("so_far", offered)
        allow(connection, restaurants)
        fill(connection, "FROM user_metros SEMI JOIN short USING (user)", "FROM so_far")
        return connection.sql("FROM filled ORDER BY user, rank").to_arrow_table().cast(SCHEMA)

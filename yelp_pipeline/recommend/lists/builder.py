"""From a recommender's ranking to full lists, for publishing, `predict` and evaluation alike."""

from dataclasses import dataclass, replace
from typing import Protocol, Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from yelp_pipeline.core.arrays import cumcount
from yelp_pipeline.core.parallel import parallel_map
from yelp_pipeline.recommend.lists.fill import ListRules, fill_lists, set_allowed
from yelp_pipeline.recommend.lists.rules import apply_rules
from yelp_pipeline.recommend.lists.state import ListState
from yelp_pipeline.recommend.recommenders.base import Recommender

# Enough users for each area of a large metro to fill the recommender's own batches.
BATCH_SIZE = 16_000
POPULAR = "FROM catalogue"
BEST_RATED = "SELECT * REPLACE (expected_stars AS popularity) FROM catalogue"
# The search for restaurants with `min_stars` ends after this many of the best rated. Without an
# end, a high setting would score every restaurant for every user.
BEST_RATED_SEARCHED = 200

SCHEMA = pa.schema(
    {
        "user": pa.int32(),
        "rank": pa.int16(),
        "business": pa.int32(),
        "score": pa.float32(),
        "predicted_stars": pa.float32(),
        "source": pa.string(),
        "like_business": pa.int32(),
        "like_stars": pa.int8(),
    }
)


class Rating(Protocol):
    def stars(self, users: np.ndarray, businesses: np.ndarray) -> np.ndarray: ...


@dataclass(frozen=True)
class ListBuilder:
    recommender: Recommender
    state: ListState
    rules: ListRules
    rating: Rating | None
    """None in a model that was saved before lists had a rule on stars."""
    extra_spares: int = 0

    def with_size(self, size: int) -> Self:
        return replace(self, rules=self.rules._replace(size=size))

    def make(self, audience: pd.DataFrame) -> pa.Table:
        """The lists of these rows of the audience, with spares ranked after them.

        Spares come only from the recommender or from friends, so they obey the same rules.
        """
        users, by_friends = audience["user"].to_numpy(), audience["by_friends"].to_numpy()
        known = audience[~by_friends]
        pieces = (known.iloc[at : at + BATCH_SIZE] for at in range(0, len(known), BATCH_SIZE))
        personal = parallel_map(self._personal, pieces)
        from_friends = self.to_table(self._friend_picks(users[by_friends]), "friends")
        rows, size = pa.concat_tables([*personal, from_friends]), self.rules.size

        finished, searches = [], [(POPULAR, size)]
        if self.rating and self.rules.min_stars > 1:
            searches += [(POPULAR, 4 * size), (BEST_RATED, size + BEST_RATED_SEARCHED)]
        for restaurants, length in searches:
            listed = rows["user"].to_numpy()
            # Rows with too few stars are ranked last, so the last row tells if a list has any.
            is_last = (rows["rank"].to_numpy() == size) & ~self._is_low(rows)
            users = np.setdiff1d(users, listed[is_last])
            if not len(users):
                break
            is_short = np.isin(listed, users)
            finished.append(rows.filter(~is_short))
            rows = self._refill(users, rows.filter(is_short), restaurants, length)
        return pa.concat_tables([*finished, rows])

    def _personal(self, audience: pd.DataFrame) -> pa.Table:
        # A third more than is kept, for the rules to choose from, and up to three times that.
        depth = round(
            self.rules.with_spares(self.extra_spares) * 4 / 3 * (1 + 2 * self.rules.variety)
        )
        users, metros = audience["user"].to_numpy(), audience["metro"].to_numpy()
        return self.to_table(self.recommender.recommend(users, metros, depth), "personal")

    def _friend_picks(self, users: np.ndarray) -> pd.DataFrame:
        wanted = np.isin(self.state.column("friend_picks", "user"), users)
        picks = self.state.tables["friend_picks"].filter(wanted).to_pandas()
        return picks.assign(score=picks["friends"])

    def _refill(self, users: np.ndarray, rows: pa.Table, restaurants: str, length: int) -> pa.Table:
        """Fill the lists up to `length`, and cut them to size again with enough stars first."""
        longer = fill_up(self.state, users, rows, restaurants, self.rules._replace(size=length))
        found = self._with_stars(longer.select(["user", "business"]).to_pandas())
        popularity = self.state.column("catalogue", "popularity")[found["business"]]
        is_added = pc.equal(longer["source"], "popular").to_numpy()
        longer = with_columns(
            longer,
            score=np.where(is_added, popularity, longer["score"].to_numpy()),
            predicted_stars=found["predicted_stars"].to_numpy(),
        )
        ordered = longer.take(np.lexsort((self._is_low(longer), found["user"])))
        ranks = cumcount(found["user"].to_numpy()) + 1
        return with_columns(ordered, rank=ranks).filter(ranks <= self.rules.size)

    def _with_stars(self, rows: pd.DataFrame) -> pd.DataFrame:
        pairs = rows["user"].to_numpy(), rows["business"].to_numpy()
        return rows.assign(predicted_stars=self.rating.stars(*pairs) if self.rating else np.nan)

    def _is_low(self, rows: pa.Table | pd.DataFrame) -> np.ndarray:
        return rows["predicted_stars"].to_numpy() < np.float64(self.rules.min_stars)

    def to_table(self, ranked: pd.DataFrame, source: str) -> pa.Table:
        """Apply the rules on stars, chains and variety. A missing column of `SCHEMA` is null."""
        chains, cuisines = (self.state.column("catalogue", name) for name in ("chain", "cuisine"))
        rules = self.rules
        if "predicted_stars" not in ranked:
            ranked = self._with_stars(ranked)
        rows = apply_rules(
            ranked,
            chains,
            cuisines,
            rules.variety,
            rules.with_spares(self.extra_spares),
            self._is_low(ranked),
        )
        given = {name: pa.array(rows[name]) for name in rows}
        given["source"] = pa.repeat(source, len(rows))
        columns = [given.get(name, pa.nulls(len(rows))) for name in SCHEMA.names]
        table = pa.table(columns, SCHEMA.names).cast(SCHEMA)
        # A spare with too few stars would be listed ahead of popular restaurants that have enough.
        is_bad_spare = self._is_low(rows) & (rows["rank"].to_numpy() > rules.size)
        return table.filter(~is_bad_spare) if is_bad_spare.any() else table


def with_columns(table: pa.Table, **columns: np.ndarray) -> pa.Table:
    return pa.table([columns.get(name, table[name]) for name in SCHEMA.names], schema=SCHEMA)


def fill_up(
    state: ListState, users: np.ndarray, ranked: pa.Table, restaurants: str, rules: ListRules
) -> pa.Table:
    """Complete these users' lists with the most popular of the `restaurants`."""
    with state.connect() as connection:
        connection.register("short", pa.table({"user": users}))
        connection.register("so_far", ranked)
        set_allowed(connection, restaurants, rules=rules)
        fill_lists(connection, "FROM user_metros SEMI JOIN short USING (user)", "FROM so_far")
        return connection.sql("FROM filled ORDER BY user, rank").to_arrow_table().cast(SCHEMA)

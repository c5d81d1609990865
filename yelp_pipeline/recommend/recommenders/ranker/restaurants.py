"""What the ranker knows of each restaurant on one day, and the pools that retrieval scores."""

from dataclasses import dataclass
from functools import cached_property
from typing import Annotated

import numpy as np

from yelp_pipeline.learning.arrays import StoredAs
from yelp_pipeline.learning.vectors import normalize_rows
from yelp_pipeline.recommend.recommenders.ranker import arrays, proximity
from yelp_pipeline.recommend.recommenders.ranker.dataset import RankerDataset
from yelp_pipeline.recommend.recommenders.ranker.embeddings import UserItemEmbedding
from yelp_pipeline.recommend.recommenders.ranker.item_features import item_features
from yelp_pipeline.recommend.recommenders.ranker.pools import (
    LOCATING_VISITS,
    MetroPools,
    usual_positions,
)
from yelp_pipeline.recommend.recommenders.ranker.visits import UserVisits

DENSITY_FLOOR = 0.01


@dataclass(frozen=True)
class RestaurantFeatures:
    """The first three arrays cover every business. Restaurants are the first businesses."""

    metro: np.ndarray
    position: np.ndarray
    density: Annotated[np.ndarray, StoredAs("crowding")]
    imputed_position: Annotated[np.ndarray, StoredAs("settled")]
    popularity: np.ndarray
    age: np.ndarray
    """Days since the first review."""
    is_candidate: Annotated[np.ndarray, StoredAs("is_offered")]
    chain: np.ndarray
    content: np.ndarray
    """Unit vectors of text and categories, by which a reason may call two restaurants similar."""
    features: Annotated[np.ndarray, StoredAs("traits")]
    """Item features by restaurants, each centred on its metro's mean."""
    feature_names: Annotated[np.ndarray, StoredAs("trait_names")]

    def feature(self, name: str) -> np.ndarray:
        return self.features[self.feature_names.tolist().index(name)]

    def catalogue(self, metro: int) -> np.ndarray:
        return np.flatnonzero(self.is_candidate & (self.metro[: len(self.chain)] == metro))

    def pools(self, metro: int) -> MetroPools:
        if metro not in self._pools:
            catalogue = self.catalogue(metro)
            order = np.argsort(-self.feature("popularity/this_year")[catalogue], kind="stable")
            self._pools[metro] = MetroPools.of(catalogue[order], self.imputed_position)
        return self._pools[metro]

    @cached_property
    def _pools(self) -> dict[int, MetroPools]:
        return {}

    def areas(self, visits: UserVisits, metros: np.ndarray) -> np.ndarray:
        """The number of each user's pool within their metro. `visits` has a row for each user."""
        areas = np.zeros(len(metros), np.intp)
        if large := [each for each in np.unique(metros) if len(self.pools(each).pools) > 1]:
            visits = visits.of(np.arange(len(visits)), LOCATING_VISITS)
            is_local = self.metro[visits.business] == metros[visits.row]
            visits = visits.where(is_local & np.isfinite(self.position[visits.business, 0]))
            positions = usual_positions(visits, self.position[visits.business])
            for metro in large:
                areas[metros == metro] = self.pools(metro).nearest(positions[metros == metro])
        return areas


def describe_restaurants(
    dataset: RankerDataset,
    reviews: UserVisits,
    popularity: np.ndarray,
    embeddings: dict[str, UserItemEmbedding],
) -> RestaurantFeatures:
    count, metro = len(popularity), dataset.metro[: len(popularity)]
    age = np.zeros(count, np.float32)
    np.maximum.at(age, reviews.business, reviews.age)
    density = proximity.area_density(dataset.position, dataset.metro, popularity)
    features = item_features(dataset, reviews, popularity, age)
    for name in ("quarter", "district"):
        column = list(proximity.RADII).index(name)
        features[f"place/busy_{name}"] = np.log(density[:count, column] + DENSITY_FLOOR)
    for name, embedding in embeddings.items():
        # The norm of the mean visitor embedding is high when the visitors have similar tastes.
        features[f"{name}/niche"] = np.linalg.norm(embedding.item_vectors[1], axis=1)
    return RestaurantFeatures(
        metro=dataset.metro,
        position=dataset.position,
        density=density,
        imputed_position=proximity.impute_positions(dataset.position[:count], metro, popularity),
        popularity=popularity,
        age=age,
        is_candidate=dataset.is_open & (popularity > 0),
        chain=dataset.chain,
        content=normalize_rows(np.hstack([embeddings["text"].item_vectors[0], dataset.categories])),
        features=arrays.centre_by_metro(
            np.column_stack([*features.values()]), metro, popularity
        ).T.copy(),
        feature_names=np.array([*features]),
    )

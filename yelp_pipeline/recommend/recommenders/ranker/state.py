"""The ranker's aggregates as of one day. Training and serving compute all features from these."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Self

import numpy as np

from yelp_pipeline.core.files import read_json, write_json
from yelp_pipeline.core.parallel import both, parallel_map
from yelp_pipeline.learning.arrays import StoredAs, load_arrays, save_arrays
from yelp_pipeline.learning.top_k import ItemNeighbours
from yelp_pipeline.learning.vectors import normalize_rows
from yelp_pipeline.recommend.recommenders.ranker import arrays, covisitation
from yelp_pipeline.recommend.recommenders.ranker.dataset import RankerDataset
from yelp_pipeline.recommend.recommenders.ranker.embeddings import UserItemEmbedding, text_embedding
from yelp_pipeline.recommend.recommenders.ranker.item_features import popularity_of
from yelp_pipeline.recommend.recommenders.ranker.pools import (
    LOCATING_VISITS,
)
from yelp_pipeline.recommend.recommenders.ranker.restaurants import (
    RestaurantFeatures,
    describe_restaurants,
)
from yelp_pipeline.recommend.recommenders.ranker.visits import UserVisits

MAX_FRIENDS = 8
SPECTRAL_RANKS = (20,)
SPECTRAL_DAMPING = 0.01
CATEGORY_DIMENSIONS = 12


@dataclass(frozen=True)
class ActiveFriends:
    """A CSR row for each user, with their most recently active friends."""

    indptr: Annotated[np.ndarray, StoredAs("starts")]
    friend: np.ndarray


@dataclass
class _StoredCovisitation(ItemNeighbours):
    businesses: Annotated[np.ndarray, StoredAs("neighbours")]
    similarity: Annotated[np.ndarray, StoredAs("strengths")]


@dataclass(frozen=True)
class RankerState:
    visits: UserVisits
    restaurants: Annotated[RestaurantFeatures, StoredAs("places")]
    friends: ActiveFriends
    covisitation: ItemNeighbours
    embeddings: dict[str, UserItemEmbedding]

    def order_by_pool(self, users: np.ndarray, metros: np.ndarray) -> np.ndarray:
        """An order in which users with one candidate pool are adjacent, as retrieval prefers."""
        areas = self.restaurants.areas(self.visits.of(users, LOCATING_VISITS), metros)
        return np.lexsort((areas, metros))

    def save(self, folder: Path) -> None:
        save_arrays(self, folder, without=["covisitation", "embeddings"])
        save_arrays(_StoredCovisitation(**vars(self.covisitation)), folder / "links")
        write_json(folder / "tastes.json", list(self.embeddings))
        for number, embedding in enumerate(self.embeddings.values()):
            save_arrays(embedding, folder / f"taste_{number}")

    @classmethod
    def load(cls, folder: Path) -> Self:
        names = enumerate(read_json(folder / "tastes.json"))
        embeddings = {k: load_arrays(UserItemEmbedding, folder / f"taste_{n}") for n, k in names}
        nearest = load_arrays(_StoredCovisitation, folder / "links")
        return load_arrays(cls, folder, covisitation=nearest, embeddings=embeddings)


def build_state(
    dataset: RankerDataset,
    day: int,
    ranks: tuple[int, ...] = SPECTRAL_RANKS,
    neighbours: int = covisitation.NEIGHBOURS,
) -> RankerState:
    """Aggregate the interactions before the day, with a spectral embedding of each rank."""
    count, metro = len(dataset.chain), dataset.metro[: len(dataset.chain)]
    visits = UserVisits.from_log(dataset.log.between(-np.inf, day), day, dataset.user_count)
    reviews = visits.where((visits.business < count) & (visits.stars > 0))
    popularity = popularity_of(reviews, count)

    # Only a user who has reviewed two restaurants of a metro says anything about how they relate.
    users, by_metro = reviews.split_by_metro(metro)
    returning = np.flatnonzero(by_metro.counts > 1)
    users, local = users[returning], by_metro.of(returning)

    def embed() -> tuple[dict[str, UserItemEmbedding], RestaurantFeatures]:
        spectral, text = both(
            lambda: covisitation.spectral_embedding(local, metro, max(ranks, default=0)),
            lambda: text_embedding(dataset, day, popularity),
        )
        # Categories stand in for the texts where a source has few or none.
        categories = normalize_rows(dataset.categories[:, :CATEGORY_DIMENSIONS])
        own = {"text": text}
        own["categories"] = UserItemEmbedding.from_vectors(categories, metro, popularity)
        for rank in ranks:
            vectors = normalize_rows(spectral[:, :rank], SPECTRAL_DAMPING)
            own[f"visitors/rank_{rank}"] = UserItemEmbedding.from_vectors(
                vectors, metro, popularity
            )
        extended = parallel_map(
            lambda each: each.with_visitor_means(users, local, metro, popularity), own.values()
        )
        embeddings = dict(zip(own, extended, strict=True))
        return embeddings, describe_restaurants(dataset, by_metro, popularity, embeddings)

    def link() -> tuple[ActiveFriends, ItemNeighbours]:
        nearest = covisitation.knn_neighbours(local, count, neighbours)
        return _active_friends(dataset, visits), nearest

    (embeddings, restaurants), (friends, nearest) = both(embed, link)
    embeddings["attributes"] = UserItemEmbedding.from_vectors(dataset.attributes, metro, popularity)
    return RankerState(visits, restaurants, friends, nearest, embeddings)


def _active_friends(dataset: RankerDataset, visits: UserVisits) -> ActiveFriends:
    active = np.flatnonzero(visits.counts)
    # The bits of positive floats sort as the floats do.
    active = active[arrays.stable_argsort(visits.age[visits.indptr[active]].view(np.int32))]
    by_activity = dataset.friends[:, active].sorted_indices()
    indptr, entries = arrays.csr_heads(by_activity.indptr, np.arange(len(visits)), MAX_FRIENDS)
    return ActiveFriends(indptr, active[by_activity.indices[entries]].astype(np.int32))

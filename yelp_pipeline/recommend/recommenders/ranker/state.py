"""What is known on one day. Training and publishing both get their features from this alone."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from yelp_pipeline.core.files import read_json, write_json
from yelp_pipeline.core.parallel import both, parallel_map
from yelp_pipeline.learning.arrays import load_arrays, save_arrays
from yelp_pipeline.learning.vectors import unit
from yelp_pipeline.recommend.recommenders.ranker import covisitation, item_features, proximity
from yelp_pipeline.recommend.recommenders.ranker.arrays import centred, runs, stable_order
from yelp_pipeline.recommend.recommenders.ranker.dataset import RankerDataset
from yelp_pipeline.recommend.recommenders.ranker.embeddings import UserItemEmbedding, text_taste
from yelp_pipeline.recommend.recommenders.ranker.visits import UserVisits

MOST_FRIENDS = 8
GRAPH_RANKS = (20,)


@dataclass(frozen=True)
class RestaurantFeatures:
    metro: np.ndarray
    position: np.ndarray
    crowding: np.ndarray
    """Like the two above, for every business. The rest is for restaurants, which are the first."""
    settled: np.ndarray
    """Positions without NaN."""
    popularity: np.ndarray
    age: np.ndarray
    """Days since the first review."""
    is_offered: np.ndarray
    chain: np.ndarray
    content: np.ndarray
    """Unit vectors of text and categories, by which a reason may call two restaurants similar."""
    traits: np.ndarray
    """Traits by restaurants, each relative to its metro."""
    trait_names: np.ndarray
    min_pool_size: ClassVar[int] = 4_000

    def trait(self, name: str) -> np.ndarray:
        return self.traits[self.trait_names.tolist().index(name)]

    def catalogue(self, metro: int) -> np.ndarray:
        return np.flatnonzero(self.is_offered & (self.metro[: len(self.is_offered)] == metro))

    def candidate_pool(self, metro: int) -> np.ndarray:
        """The catalogue, or of a large one the busier half, which holds nearly every hit.

        The busiest come first, so that a search for the best soon has little left to replace.
        """
        catalogue = self.catalogue(metro)
        order = np.argsort(-self.trait("popularity/this_year")[catalogue], kind="stable")
        return catalogue[order[: max(self.min_pool_size, len(order) // 2)]]


@dataclass(frozen=True)
class ActiveFriends:
    """A run for each user, of the friends who were active last."""

    starts: np.ndarray
    friend: np.ndarray


@dataclass(frozen=True)
class RankerState:
    visits: UserVisits
    places: RestaurantFeatures
    friends: ActiveFriends
    links: covisitation.Links
    embeddings: dict[str, UserItemEmbedding]

    def save(self, folder: Path) -> None:
        for name in PARTS:
            save_arrays(getattr(self, name), folder / name)
        write_json(folder / "tastes.json", list(self.embeddings))
        for number, embedding in enumerate(self.embeddings.values()):
            save_arrays(embedding, folder / f"taste_{number}")

    @classmethod
    def load(cls, folder: Path) -> "RankerState":
        parts: dict[str, Any] = {
            name: load_arrays(kind, folder / name) for name, kind in PARTS.items()
        }
        names = enumerate(read_json(folder / "tastes.json"))
        embeddings = {
            name: load_arrays(UserItemEmbedding, folder / f"taste_{number}")
            for number, name in names
        }
        return cls(**parts, embeddings=embeddings)


PARTS: dict[str, type] = {
    "visits": UserVisits,
    "places": RestaurantFeatures,
    "friends": ActiveFriends,
    "links": covisitation.Links,
}


def build_state(
    dataset: RankerDataset,
    day: int,
    ranks: tuple[int, ...] = GRAPH_RANKS,
    links: int = covisitation.NEIGHBOURS,
) -> RankerState:
    """From the part of the log that precedes the day. Each of the `ranks` gives a graph filter."""
    count, metro = len(dataset.chain), dataset.metro[: len(dataset.chain)]
    visits = UserVisits.by_user(dataset.log.between(-np.inf, day), day, dataset.user_count)
    reviews = visits.where((visits.business < count) & (visits.stars > 0))
    popularity = item_features.popularity_of(reviews, count)

    # Only someone who has been to two restaurants of a metro says anything about how they relate.
    users, restaurant_visits = reviews.split(metro)
    regulars = np.flatnonzero(restaurant_visits.counts > 1)
    users, restaurant_visits = users[regulars], restaurant_visits.of(regulars)

    def describe() -> tuple[dict[str, UserItemEmbedding], RestaurantFeatures]:
        axes, text = both(
            lambda: (
                covisitation.smooth_axes(restaurant_visits, metro, max(ranks))
                if ranks
                else np.empty(0)
            ),
            lambda: text_taste(dataset, day, popularity),
        )
        found = {"text": text}
        for rank in ranks:
            vectors = unit(axes[:, :rank], 0.01)
            found[f"visitors/rank_{rank}"] = UserItemEmbedding.from_vectors(
                vectors, metro, popularity
            )
        widened = parallel_map(
            lambda embedding: embedding.with_audience(users, restaurant_visits, metro, popularity),
            found.values(),
        )
        embeddings = dict(zip(found, widened, strict=True))
        return embeddings, _describe_places(dataset, reviews, popularity, embeddings)

    def connect() -> tuple[ActiveFriends, covisitation.Links]:
        return _active_friends(dataset, visits), covisitation.shared_visitors(
            restaurant_visits, count, links
        )

    (embeddings, places), (friends, linked) = both(describe, connect)
    embeddings["attributes"] = UserItemEmbedding.from_vectors(dataset.attributes, metro, popularity)
    return RankerState(visits, places, friends, linked, embeddings)


def _describe_places(
    dataset: RankerDataset,
    reviews: UserVisits,
    popularity: np.ndarray,
    embeddings: dict[str, UserItemEmbedding],
) -> RestaurantFeatures:
    count, metro = len(popularity), dataset.metro[: len(popularity)]
    age = item_features.age_of(reviews, count)
    crowding = proximity.crowding(dataset.position, dataset.metro, popularity)
    described = item_features.describe(dataset, reviews, popularity, age)
    for name in ("quarter", "district"):
        column = list(proximity.RADII).index(name)
        described[f"place/busy_{name}"] = np.log(crowding[:count, column] + 0.01)
    for name, embedding in embeddings.items():
        # How alike a restaurant's guests are: a haunt of one crowd, or a place for everyone.
        described[f"{name}/niche"] = np.linalg.norm(embedding.offered[1], axis=1)
    return RestaurantFeatures(
        metro=dataset.metro,
        position=dataset.position,
        crowding=crowding,
        settled=proximity.settle(dataset.position[:count], metro, popularity),
        popularity=popularity,
        age=age,
        is_offered=dataset.is_open & (popularity > 0),
        chain=dataset.chain,
        content=unit(np.hstack([embeddings["text"].offered[0], dataset.categories])),
        traits=centred(np.column_stack([*described.values()]), metro, popularity).T.copy(),
        trait_names=np.array([*described]),
    )


def _active_friends(dataset: RankerDataset, visits: UserVisits) -> ActiveFriends:
    active = np.flatnonzero(visits.counts)
    active = active[stable_order(visits.age[visits.starts[active]].view(np.int32))]
    by_activity = dataset.friends[:, active].sorted_indices()
    starts, places = runs(by_activity.indptr, np.arange(len(visits)), MOST_FRIENDS)
    return ActiveFriends(starts, active[by_activity.indices[places]].astype(np.int32))

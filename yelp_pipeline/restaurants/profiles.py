"""Restaurant profiles as of a day: topics, category groups, cluster and content embedding."""

from dataclasses import dataclass, field
from datetime import date
from pathlib import Path
from typing import Any, Self

import numpy as np
from scipy.sparse import csr_array

from yelp_pipeline.core.files import read_json, write_json
from yelp_pipeline.learning.arrays import from_stored, to_stored
from yelp_pipeline.learning.inputs import StepInputs
from yelp_pipeline.restaurants.categories import category_matrix
from yelp_pipeline.restaurants.clusters import ClusterModel
from yelp_pipeline.restaurants.lsa import LsaModel
from yelp_pipeline.restaurants.pooling import PooledReviews
from yelp_pipeline.restaurants.topics import TopicModel
from yelp_pipeline.snapshot.tables import Snapshot


@dataclass
class RestaurantProfiles:
    """Arrays with a row for each of the snapshot's restaurants, also those not yet reviewed."""

    topics: np.ndarray
    """Topic proportions, which sum to 1 and are uniform for a restaurant without text."""
    cluster: np.ndarray
    """From 0 to `RestaurantProfiler.cluster_count` - 1."""
    features: np.ndarray
    """The input of the clustering: location, mean stars, topics and category groups."""


@dataclass
class Vocabulary:
    """The columns that the models were trained on."""

    word_ids: np.ndarray
    words: np.ndarray
    categories: np.ndarray
    groups: np.ndarray
    """Each category's group, or -1."""

    @property
    def membership(self) -> np.ndarray:
        """A boolean matrix with a row for each category and a column for each group."""
        return np.equal.outer(self.groups, np.arange(self.groups.max(initial=-1) + 1))

    def grouped(self, category_rows: csr_array) -> np.ndarray:
        """Turn a restaurant-category matrix into a binary restaurant-group matrix."""
        return np.minimum(category_rows @ self.membership, 1)


@dataclass
class RestaurantProfiler:
    """The fitted topic, category-group, cluster and LSA models. `training.py` fits them."""

    vocabulary: Vocabulary
    topics: TopicModel
    lsa: LsaModel
    clusters: ClusterModel
    metrics: dict[str, float] = field(default_factory=dict)

    @property
    def cluster_count(self) -> int:
        return len(self.clusters.centres)

    def describe(self, inputs: StepInputs, day: date) -> RestaurantProfiles:
        """The profile of every restaurant, from the reviews before `day`."""
        pools, words = PooledReviews.before(inputs, day), self.vocabulary.word_ids
        chunks = pools.map(lambda rows: self.topics.transform(pools.documents(rows).counts(words)))
        topics = np.concatenate(chunks)
        groups = self.vocabulary.grouped(self._category_rows(inputs.snapshot))
        features = np.hstack([location_and_stars(inputs.snapshot, day), topics, groups])
        return RestaurantProfiles(topics, self.clusters.assign(features), features)

    def content(self, inputs: StepInputs, day: date) -> np.ndarray:
        """Each restaurant's LSA embedding, or zero without words or categories."""
        pools, words = PooledReviews.before(inputs, day), self.vocabulary.word_ids
        labels, embed = self._category_rows(inputs.snapshot), self.lsa.vectors
        chunks = pools.map(lambda rows: embed(pools.documents(rows).counts(words), labels[rows]))
        return np.concatenate(chunks)

    def _category_rows(self, snapshot: Snapshot) -> csr_array:
        return category_matrix(snapshot.restaurants["categories"], self.vocabulary.categories)

    def topic_words(self, n: int) -> list[list[str]]:
        """Each topic's most probable words."""
        order = np.argsort(-self.topics.topic_word, axis=1, kind="stable")
        return self.vocabulary.words[order[:, :n]].tolist()

    def category_groups(self) -> list[list[str]]:
        return [self.vocabulary.categories[held].tolist() for held in self.vocabulary.membership.T]

    def save(self, folder: Path) -> None:
        for name, (file, _) in PARTS.items():
            np.savez(folder / file, **to_stored(getattr(self, name)))
        write_json(folder / "profiler.json", {"metrics": self.metrics})

    @classmethod
    def load(cls, folder: Path) -> Self:
        parts: dict[str, Any] = read_json(folder / "profiler.json")
        for name, (file, kind) in PARTS.items():
            with np.load(folder / file) as arrays:
                parts[name] = from_stored(kind, arrays)
        return cls(**parts)


# The file and the type of each of the profiler's fields.
PARTS: dict[str, tuple[str, type]] = {
    "vocabulary": ("lexicon.npz", Vocabulary),
    "topics": ("topics.npz", TopicModel),
    "lsa": ("embedding.npz", LsaModel),
    "clusters": ("clusters.npz", ClusterModel),
}


def location_and_stars(snapshot: Snapshot, day: date) -> np.ndarray:
    """Each restaurant's latitude, longitude and mean stars before the day, with NaN for unknown."""
    reviews = snapshot.in_scope_between(None, day)
    stars = mean_by_restaurant(snapshot, reviews, snapshot.reviews["stars"].to_numpy())
    location = snapshot.restaurants[["latitude", "longitude"]].to_numpy(float, na_value=np.nan)
    return np.column_stack([location, stars]).astype(np.float32)


def mean_by_restaurant(snapshot: Snapshot, reviews: np.ndarray, values: np.ndarray) -> np.ndarray:
    """The mean of the known values of some reviews, or NaN. `values` covers every review."""
    reviews, count = reviews[np.isfinite(values[reviews])], snapshot.restaurant_count
    rows = snapshot.reviews["business"].to_numpy()[reviews]
    with np.errstate(invalid="ignore"):
        return np.bincount(rows, values[reviews], count) / np.bincount(rows, minlength=count)

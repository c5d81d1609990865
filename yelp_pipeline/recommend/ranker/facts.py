"""What is known on one day. Training and publishing both get their features from this alone."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from yelp_pipeline.core.files import read_json, write_json
from yelp_pipeline.core.parallel import both, parallel_map
from yelp_pipeline.learning.arrays import load_arrays, save_arrays
from yelp_pipeline.learning.vectors import unit
from yelp_pipeline.recommend.ranker import graph, nearness, traits
from yelp_pipeline.recommend.ranker.records import Records
from yelp_pipeline.recommend.ranker.tastes import Taste, text_taste
from yelp_pipeline.recommend.ranker.vectors import centred, runs, stable_order
from yelp_pipeline.recommend.ranker.visits import Visits

MOST_FRIENDS = 8
GRAPH_RANKS = (20,)


@dataclass(frozen=True)
class Places:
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
    least_contenders: ClassVar[int] = 4_000

    def trait(self, name: str) -> np.ndarray:
        return self.traits[self.trait_names.tolist().index(name)]

    def catalogue(self, metro: int) -> np.ndarray:
        return np.flatnonzero(self.is_offered & (self.metro[: len(self.is_offered)] == metro))

    def contenders(self, metro: int) -> np.ndarray:
        """The catalogue, or of a large one the busier half, which holds nearly every hit.

        The busiest come first, so that a search for the best soon has little left to replace.
        """
        catalogue = self.catalogue(metro)
        order = np.argsort(-self.trait("popularity/this_year")[catalogue], kind="stable")
        return catalogue[order[: max(self.least_contenders, len(order) // 2)]]


@dataclass(frozen=True)
class Friends:
    """A run for each user, of the friends who were active last."""

    starts: np.ndarray
    friend: np.ndarray


@dataclass(frozen=True)
class Facts:
    visits: Visits
    places: Places
    friends: Friends
    links: graph.Links
    tastes: dict[str, Taste]

    def save(self, folder: Path) -> None:
        for name in PARTS:
            save_arrays(getattr(self, name), folder / name)
        write_json(folder / "tastes.json", list(self.tastes))
        for number, taste in enumerate(self.tastes.values()):
            save_arrays(taste, folder / f"taste_{number}")

    @classmethod
    def load(cls, folder: Path) -> "Facts":
        parts: dict[str, Any] = {
            name: load_arrays(kind, folder / name) for name, kind in PARTS.items()
        }
        names = enumerate(read_json(folder / "tastes.json"))
        tastes = {name: load_arrays(Taste, folder / f"taste_{number}") for number, name in names}
        return cls(**parts, tastes=tastes)


PARTS: dict[str, type] = {
    "visits": Visits,
    "places": Places,
    "friends": Friends,
    "links": graph.Links,
}


def gather_facts(
    records: Records, day: int, ranks: tuple[int, ...] = GRAPH_RANKS, links: int = graph.NEIGHBOURS
) -> Facts:
    """From the part of the log that precedes the day. Each of the `ranks` gives a graph filter."""
    count, metro = len(records.chain), records.metro[: len(records.chain)]
    visits = Visits.by_user(records.log.between(-np.inf, day), day, records.user_count)
    reviews = visits.where((visits.business < count) & (visits.stars > 0))
    popularity = traits.popularity_of(reviews, count)

    # Only someone who has been to two restaurants of a metro says anything about how they relate.
    users, meals = reviews.split(metro)
    regulars = np.flatnonzero(meals.counts > 1)
    users, meals = users[regulars], meals.of(regulars)

    def describe() -> tuple[dict[str, Taste], Places]:
        axes, text = both(
            lambda: graph.smooth_axes(meals, metro, max(ranks)) if ranks else np.empty(0),
            lambda: text_taste(records, day, popularity),
        )
        found = {"text": text}
        for rank in ranks:
            vectors = unit(axes[:, :rank], 0.01)
            found[f"visitors/rank_{rank}"] = Taste.from_vectors(vectors, metro, popularity)
        widened = parallel_map(
            lambda taste: taste.with_audience(users, meals, metro, popularity), found.values()
        )
        tastes = dict(zip(found, widened, strict=True))
        return tastes, _describe_places(records, reviews, popularity, tastes)

    def connect() -> tuple[Friends, graph.Links]:
        return _active_friends(records, visits), graph.shared_visitors(meals, count, links)

    (tastes, places), (friends, linked) = both(describe, connect)
    tastes["attributes"] = Taste.from_vectors(records.attributes, metro, popularity)
    return Facts(visits, places, friends, linked, tastes)


def _describe_places(
    records: Records, reviews: Visits, popularity: np.ndarray, tastes: dict[str, Taste]
) -> Places:
    count, metro = len(popularity), records.metro[: len(popularity)]
    age = traits.age_of(reviews, count)
    crowding = nearness.crowding(records.position, records.metro, popularity)
    described = traits.describe(records, reviews, popularity, age)
    for name in ("quarter", "district"):
        column = list(nearness.RADII).index(name)
        described[f"place/busy_{name}"] = np.log(crowding[:count, column] + 0.01)
    for name, taste in tastes.items():
        # How alike a restaurant's guests are: a haunt of one crowd, or a place for everyone.
        described[f"{name}/niche"] = np.linalg.norm(taste.offered[1], axis=1)
    return Places(
        metro=records.metro,
        position=records.position,
        crowding=crowding,
        settled=nearness.settle(records.position[:count], metro, popularity),
        popularity=popularity,
        age=age,
        is_offered=records.is_open & (popularity > 0),
        chain=records.chain,
        content=unit(np.hstack([tastes["text"].offered[0], records.categories])),
        traits=centred(np.column_stack([*described.values()]), metro, popularity).T.copy(),
        trait_names=np.array([*described]),
    )


def _active_friends(records: Records, visits: Visits) -> Friends:
    active = np.flatnonzero(visits.counts)
    active = active[stable_order(visits.age[visits.starts[active]].view(np.int32))]
    by_activity = records.friends[:, active].sorted_indices()
    starts, places = runs(by_activity.indptr, np.arange(len(visits)), MOST_FRIENDS)
    return Friends(starts, active[by_activity.indices[places]].astype(np.int32))

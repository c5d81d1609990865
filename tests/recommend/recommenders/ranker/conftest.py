import numpy as np
import pytest
from scipy.sparse import csr_array

from yelp_pipeline.recommend.recommenders.ranker import training
from yelp_pipeline.recommend.recommenders.ranker.batch import UserBatch
from yelp_pipeline.recommend.recommenders.ranker.dataset import InteractionLog, RankerDataset
from yelp_pipeline.recommend.recommenders.ranker.state import build_state


def build_dataset(visits, km, restaurants=None, users=None, friends=(), **given):
    """Visits are (user, business, day, stars), and `km` places each business on a straight road."""
    user, business, time, stars = np.array(sorted(visits, key=lambda visit: visit[2])).T
    count, users = restaurants or len(km), users or int(user.max()) + 1
    pairs = np.array(friends, int).reshape(-1, 2).T
    columns = user.astype(np.int32), business.astype(np.int32), time.astype(float)
    usual = {
        "log": InteractionLog(*columns, stars.astype(np.int8), np.full(len(user), -1)),
        "texts": np.zeros((0, 2), np.float32),
        "friends": csr_array((np.ones(len(friends), bool), tuple(pairs)), (users, users)),
        "metro": np.zeros(len(km), np.int32),
        "position": np.outer(km, [1, 0, 0]).astype(np.float32),
        "is_open": np.ones(count, bool),
        "chain": np.arange(count),
        "price": np.full(count, np.nan),
        "categories": np.zeros((count, 2), np.float32),
        "attributes": np.zeros((count, 2), np.float32),
    }
    return RankerDataset(**usual | {name: np.asarray(value) for name, value in given.items()})


@pytest.fixture(scope="session")
def make_dataset():
    return build_dataset


@pytest.fixture(scope="session")
def batch_on():
    def make(dataset, day, users, metro=0):
        return UserBatch(build_state(dataset, day), np.array(users), np.full(len(users), metro))

    return make


@pytest.fixture(scope="session")
def town():
    """120 restaurants along 60 km of road, and 400 users who eat near their homes for 600 days."""
    random = np.random.default_rng(0)
    km, homes = np.arange(120) / 2, random.uniform(0, 60, 400)
    keenness = -np.abs(homes[:, None] - km) / 3 + random.gumbel(size=(400, 120))
    visits = [
        (user, business, random.integers(600), random.integers(3, 6))
        for user in range(400)
        for business in np.argsort(-keenness[user])[: random.integers(1, 9)]
    ]
    return build_dataset(visits, km, is_open=np.arange(120) % 10 > 0), homes


@pytest.fixture(scope="session")
def train():
    def run(dataset, end=600):
        starts = training.window_starts(0, end)
        batches = training.training_batches(dataset, starts, end)
        return training.fit_stages(batches)

    return run


@pytest.fixture(scope="session")
def town_model(town, train):
    return train(town[0])

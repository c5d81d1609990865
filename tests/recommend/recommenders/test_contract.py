"""Our recommenders, and the manual's example, under the tests that any recommender must pass."""

import pytest

from examples.als import test_als
from yelp_pipeline.learning.inputs import StepInputs
from yelp_pipeline.release.reader import Release
from yelp_pipeline.settings.recommenders import RECOMMENDERS
from yelp_pipeline.testing import RecommenderContract


class Ours(RecommenderContract):
    @pytest.fixture(scope="class")
    @classmethod
    def inputs(cls, published_home):
        folders = Release.live(published_home.paths).inputs(published_home).folders
        folders["profiler"] = folders["gate_recommender"] / "model/profiler"
        return StepInputs(published_home, folders)

    def test_it_cites_likes_of_both_kinds(self, case):
        assert set(case.rows["like_stars"]) == {0, 4, 5}


class TestRanker(Ours):
    recommender = "ranker"


class TestItemNeighbours(Ours):
    recommender = "item_neighbours"


class TestQualityHybrid(Ours):
    recommender = "quality_hybrid"


class TestTheExample(test_als.TestALS):
    """It builds its own data, as it does for anyone who imports the contract."""


def test_every_recommender_of_ours_is_tested():
    assert {each.recommender for each in Ours.__subclasses__()} == set(RECOMMENDERS)

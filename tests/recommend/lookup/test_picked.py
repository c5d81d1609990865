import shutil

import pytest

from yelp_pipeline.core.errors import PipelineError
from yelp_pipeline.learning.inputs import StepInputs
from yelp_pipeline.recommend.lookup import user_list
from yelp_pipeline.recommend.model import FittedRecommender
from yelp_pipeline.release.reader import Release
from yelp_pipeline.settings import Settings


def test_a_picked_restaurant_gives_a_list_from_its_pool_with_the_hybrid(published_home, tmp_path):
    release = Release(
        shutil.copytree(Release.live(published_home.paths).folder, tmp_path / "release")
    )
    [(user_id, picked)] = (
        release.connect()
        .sql("""
        SELECT user_id, business_id FROM recommendations JOIN restaurants USING (business_id)
        WHERE metro = 0 LIMIT 1""")
        .fetchall()
    )
    served = release.lookup("gate_recommender") / "model"
    folders = release.inputs(published_home).folders | {"profiler": served / "profiler"}
    inputs = StepInputs(Settings(lists={"recommender": "quality_hybrid", "pool_size": 15}), folders)
    model = FittedRecommender.train(inputs, inputs.snapshot.as_of).with_features(inputs)
    shutil.rmtree(served)
    served.mkdir()
    model.save(served)

    rows = user_list(release, user_id, like=picked)

    ids = inputs.snapshot.restaurants["business_id"]
    nearest = list(ids[model.builder.recommender.similar.businesses[ids == picked][0, :20]])
    assert len(rows) == 10
    assert all(row["business_id"] in nearest and 1 <= row["predicted_stars"] <= 5 for row in rows)
    with pytest.raises(PipelineError, match="takes one from a known user"):
        user_list(release, None, like=picked)
    with pytest.raises(PipelineError, match="restaurant with the id 'x'"):
        user_list(release, user_id, like="x")

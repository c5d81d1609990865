import json
import subprocess
import sys

import pandas as pd
import pytest

from tests.scenario import manifest_of, write_tables
from yelp_pipeline.refresh import runner
from yelp_pipeline.refresh.plan import Request
from yelp_pipeline.registry.models import MODELS
from yelp_pipeline.registry.tracking import tracking, tracking_uri

ASK_CHAMPIONS = """
import json, sys, mlflow, pandas
mlflow.set_tracking_uri(sys.argv[1])
answers = {}
for name, rows in json.load(sys.stdin).items():
    model = mlflow.pyfunc.load_model(f"models:/{name}@champion")
    answer = model.predict(pandas.DataFrame(rows))
    assert model.metadata.get_output_schema().input_names() == list(answer)
    answers[name] = answer.to_dict("list")
print(json.dumps(answers))
"""


def questions_for(scenario):
    reviews, lists = scenario.rows("review")[:20], scenario.lists()[:10]
    return {
        "sentiment": [{"text": row["text"]} for row in reviews],
        "quality": reviews,
        "rating": [{"user_id": row[0], "business_id": row[2]} for row in lists],
        "recommender": [{"user_id": lists[0][0]}],
    }


def test_champions_load_in_a_new_process_and_answer_as_the_release_does(first_release, tmp_path):
    questions, lists = questions_for(first_release), first_release.lists()[:10]
    command = [sys.executable, "-c", ASK_CHAMPIONS, tracking_uri(first_release.home)]
    output = subprocess.check_output(command, input=json.dumps(questions), text=True, cwd=tmp_path)
    answers = json.loads(output)

    assert answers["recommender"]["business_id"] == [row[2] for row in lists]
    assert answers["recommender"]["reason"] == [row[6] for row in lists]
    assert answers["rating"]["predicted_stars"] == pytest.approx(
        [row[4] for row in lists], abs=1e-4
    )
    write_tables(tmp_path, questions)
    columns = {
        "sentiment": "positive_probability",
        "quality": "quality",
        "rating": "predicted_stars",
    }
    for name, column in columns.items():
        lines = first_release.invoke("predict", name, tmp_path / f"{name}.json").stdout.splitlines()
        printed = pd.DataFrame(map(json.loads, lines))[column].tolist()
        assert printed == pytest.approx(answers[name][column], abs=1e-5)


def test_a_refresh_is_a_run_with_a_child_and_a_reviewable_version_for_each_model(second_release):
    manifest = manifest_of(second_release.live)
    with tracking(second_release.home) as store:
        client, parent = store.client, manifest["mlflow_run_ids"]["refresh"]
        children = client.search_runs(
            [store.experiment_id], f"tags.mlflow.parentRunId = '{parent}'"
        )
        assert sorted(run.info.run_name for run in children) == sorted(MODELS)
        for run in [client.get_run(parent), *children]:
            assert run.info.status == "FINISHED"
            assert run.data.params["digest/data"] == manifest["inputs"]["data"]
            assert run.data.params["settings/scope/category"] == "Restaurants"
            assert run.data.metrics

        version = client.get_model_version("sentiment", "2")
        assert version.tags["verdict"] == manifest["models"]["sentiment"]["verdict"]
        assert version.tags["reason"] in version.description
        assert "Over the champion" in version.description
        plots = [each.path for each in client.list_artifacts(version.run_id, "plots")]
        assert "plots/comparison.png" in plots
        recommender = client.get_run(manifest["mlflow_run_ids"]["recommender"])
        assert any(name.startswith("restaurants/") for name in recommender.data.metrics)
        assert {"ndcg_at_10", "share_disappointed"} <= set(recommender.data.metrics)
        assert "share disappointed" in client.get_model_version("recommender", "2").description
        trained_with = client.get_model_version("recommender", "2").tags["trained_with"]
        assert json.loads(trained_with).items() < manifest["model_versions"].items()


@pytest.mark.parametrize("deleted", ["run", "experiment"])
def test_a_failed_refresh_is_taken_up_after_someone_tidied_mlflow(first, deleted):
    plan = runner.start(first.settings, Request(retrain=True))
    runner.mark_failed(plan, "tokens", OSError())
    with tracking(first.home) as store:
        ids = {"run": plan.tracking_run, "experiment": store.experiment_id}
        getattr(store.client, f"delete_{deleted}")(ids[deleted])

    assert runner.start(first.settings, Request(retrain=True)).id == plan.id

    with tracking(first.home) as store:
        store.log(plan.tracking_run, metrics={"rows": 1})
        assert store.client.get_run(plan.tracking_run).info.status == "RUNNING"

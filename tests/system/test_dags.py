"""The DAGs under the real scheduler, driven through the REST API."""

import json

import httpx2
import pytest

from yelp_pipeline.monitoring.status import status
from yelp_pipeline.registry.tracking import tracking
from yelp_pipeline.registry.versions import Registry
from yelp_pipeline.release.journal import Journal
from yelp_pipeline.steps import STEPS

pytestmark = pytest.mark.system


def champions(up):
    with tracking(up.settings.paths) as store:
        return Registry(store).aliases()


def question(up, run):
    """Wait until the run asks for approval."""
    up.wait(lambda: run.outcome() or run.states().get("approve") == "awaiting_input")
    assert run.outcome() is None, run.states()
    return up.airflow.call("GET", f"{run.path}/taskInstances/approve/-1/hitlDetails")["body"]


def deliver_a_review(up, source, day):
    with (source / "yelp_academic_dataset_review.json").open() as lines:
        review = json.loads(next(lines)) | {"review_id": f"of-{day}", "date": f"{day} 12:00:00"}
    path = up.services.logs / f"{day}.json"
    path.write_text(json.dumps(review))
    return up.ingest(source=str(path))


def test_an_empty_warehouse_is_skipped(empty_runs):
    assert {state for run in empty_runs for state in run.states().values()} == {"skipped"}


def test_both_dags_publish_the_lists_of_run(first_refresh, lists_of, lists_of_run):
    run, release = first_refresh
    done = [task["task_id"] for task in run.tasks() if task["state"] == "success"]
    assert set(done) == {"plan", *STEPS, "publish"}
    assert done.count("lists") == 2
    assert lists_of(release) == lists_of_run


def test_a_gate_links_to_its_run_in_mlflow(up, first_refresh):
    run, release = first_refresh
    links = up.airflow.call("GET", f"{run.path}/taskInstances/gate_sentiment/links")
    server, _, page = links["extra_links"]["MLflow run"].partition("/#/")
    assert server == up.printed["mlflow_url"]
    query = {"run_id": page.rpartition("/")[2]}
    found = httpx2.get(f"{server}/api/2.0/mlflow/runs/get", params=query, trust_env=False)
    info = found.json()["run"]["info"]
    assert page == f"experiments/{info['experiment_id']}/runs/{info['run_id']}"
    assert info["run_id"] == release.manifest["models"]["sentiment"]["run_id"]


def test_unchanged_input_is_skipped(published, small_source):
    ingest = published.airflow.trigger("yelp_ingest", source=str(small_source))
    for run in ingest, published.airflow.trigger("yelp_refresh"):
        assert set(published.finish(run).states().values()) == {"skipped"}


def test_bad_input_fails_without_a_retry_and_reaches_status(published):
    run = published.airflow.trigger("yelp_ingest", source="no such folder")
    [task] = published.finish(run, "failed").tasks()
    assert task["try_number"] == 1
    failure = published.wait(lambda: status(published.settings)["last_failure"])
    assert failure["stage"] == "yelp_ingest.ingest" and "no such folder" in failure["cause"]


def test_fresh_data_passes_the_health_check(published):
    run = published.finish(published.airflow.trigger("yelp_health"))
    assert set(run.states().values()) == {"success"}


def test_rejection_approval_and_rollback(published, small_source):
    up, first_champions = published, champions(published)

    # Eight days of data make a retrain due. Rejected, it leaves the champions to serve the data.
    rejected = deliver_a_review(up, small_source, "2022-01-27")
    assert "[sentiment](" in question(up, rejected)
    rejected.answer("approve", "Reject")
    assert up.finish(rejected).states()["publish"] == "skipped"
    up.finish(up.airflow.latest_run("yelp_refresh"))
    second = up.live
    assert second.manifest["as_of"] == "2022-01-28"
    assert second.manifest["model_versions"] == champions(up) == first_champions

    approved = up.airflow.trigger("yelp_refresh", retrain="now")
    question(up, approved)
    assert up.live.id == second.id
    approved.answer("approve", "Approve")
    assert up.finish(approved).states()["serve_champions"] == "skipped"
    assert up.live.manifest["model_versions"] == champions(up) != first_champions

    up.finish(up.airflow.trigger("yelp_rollback"))
    assert (up.live.id, champions(up)) == (second.id, first_champions)
    assert Journal.read(up.settings.paths).held_since
    up.finish(up.airflow.trigger("yelp_rollback", action="resume"))
    assert not Journal.read(up.settings.paths).held_since

"""Things that go wrong around a refresh. Killed processes and a full disk are in tests/system."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.scenario import FIRST_AS_OF, manifest_of, write_tables
from yelp_pipeline.refresh import runner
from yelp_pipeline.refresh.graph import STEPS, output_of
from yelp_pipeline.refresh.plan import Request

pytestmark = pytest.mark.system


@pytest.fixture
def waiting(first):
    """The second batch is ingested and not yet published."""
    first.ask("ingest", "--source", first.batch(since=FIRST_AS_OF))
    return first


@pytest.fixture
def dead_server(dead_port):
    return f"http://someone:secret@127.0.0.1:{dead_port}"


def run_steps(plan):
    for name in STEPS:
        runner.run_step(plan, name)


def test_an_unreachable_mlflow_is_named_and_reaches_the_webhook(
    waiting, dead_server, webhook, monkeypatch
):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", dead_server)
    monkeypatch.setenv("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "0")
    before = waiting.live.id
    message = waiting.refuse("run")

    assert "MLflow at http://127.0.0.1" in message
    assert "secret" not in message
    assert waiting.live.id == before
    assert [(each["kind"], "MLflow" in each["message"]) for each in webhook] == [("failed", True)]


def test_a_rollback_does_not_wait_for_mlflow(second, first_release, dead_server, monkeypatch):
    with monkeypatch.context() as outage:
        outage.setenv("MLFLOW_TRACKING_URI", dead_server)
        outage.setenv("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "0")
        assert "next run will move the model aliases" in second.ask("rollback")["reason"]
    assert second.live.id == first_release.live.id
    assert second.ask("resume")["ended"] == ["the rollback's hold"]
    assert second.aliases() == first_release.aliases()


def test_drift_is_reported_and_brings_retraining_forward(first, webhook):
    def padded(row, number):
        text = f"{row['text']} " * 6
        return row | {"review_id": f"long-{number}", "date": FIRST_AS_OF, "text": text}

    reviews = [padded(row, number) for number, row in enumerate(first.rows("review")[:500])]
    first.ask("run", "--source", write_tables(first.root / "long", {"review": reviews}), "--accept")

    assert "text_length" in manifest_of(first.live)["drift"]["drifted"]
    assert "stars" not in manifest_of(first.live)["drift"]["drifted"]
    assert "drifted" in manifest_of(first.live)["retrain_reason"]
    assert [each["kind"] for each in webhook] == ["drift"]


def test_two_runs_at_once_give_one_release(waiting, second_release):
    """As under Airflow, where no lock spans the tasks of a run."""

    def run(_):
        plan = runner.start(waiting.settings, Request())
        run_steps(plan)
        return runner.finish(plan)

    with ThreadPoolExecutor(2) as pool:
        one, other = pool.map(run, range(2))
    assert one == other
    assert (waiting.lists(), waiting.aliases()) == (
        second_release.lists(),
        second_release.aliases(),
    )


def test_an_ingest_and_a_block_during_a_refresh_are_not_lost(waiting, second_release):
    plan = runner.start(waiting.settings, Request())
    waiting.ask("ingest", "--undo", 2)
    waiting.ask("block", blocked := waiting.lists()[0][2])
    run_steps(plan)

    assert runner.finish(plan).live
    assert blocked not in {row[2] for row in waiting.lists()}
    waiting.ask("unblock", blocked)
    assert waiting.lists() == second_release.lists()
    assert waiting.ask("run")["as_of"] <= FIRST_AS_OF


def test_a_champion_moved_during_a_refresh_is_not_overwritten(second):
    before, plan = second.live.id, runner.start(second.settings, Request(retrain=True))
    second.move_champion("sentiment", "1")
    run_steps(plan)

    assert "moved during the run" in runner.finish(plan).reason
    assert (second.live.id, second.aliases()["sentiment"]) == (before, "1")


def test_damaged_step_outputs_are_built_again(waiting, second_release):
    run_steps(plan := runner.start(waiting.settings, Request()))
    for step in ("snapshot", "review_scores", "lists", "assemble"):
        path = min(output_of(plan, step).glob("*.parquet"))
        path.write_bytes(path.read_bytes()[:100])

    assert waiting.invoke("run").stderr.count("is damaged") == 4
    assert waiting.lists() == second_release.lists()


def test_a_damaged_live_release_is_replaced(first, first_release):
    (first.home.current / "recommendations.parquet").write_bytes(b"")
    assert first.ask("run")["live"]
    assert first.lists() == first_release.lists()


def test_a_failed_audit_leaves_the_live_release_alone(waiting, monkeypatch):
    monkeypatch.setenv("YELP_PIPELINE_AUDIT__MAX_CHURN", "0.01")
    before = waiting.live.id, waiting.aliases()
    message = waiting.refuse("run")

    assert "ALERT audit_failed" in message
    assert "replaced wholesale" in message
    assert (waiting.live.id, waiting.aliases()) == before
    fate = waiting.version("sentiment", "2").description.splitlines()[0]
    assert fate.startswith("Stopped (the audit, 2") and "replaced wholesale" in fate
    assert waiting.ask("run", "--accept")["live"]

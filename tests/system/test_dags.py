"""The DAGs under the real scheduler, driven through the REST API."""

import json
import os
import re
import sqlite3
import subprocess
import sys
from contextlib import closing

import psutil
import pytest

from tests.scenario import manifest_of, write_tables
from tests.system.test_wheel import ROOT, UV
from tests.traces import files_with
from yelp_pipeline.core.errors import Unavailable
from yelp_pipeline.ingest import warehouse
from yelp_pipeline.monitoring.status import status
from yelp_pipeline.orchestration.client import DagRun
from yelp_pipeline.orchestration.local import airflow_environment, clean_database
from yelp_pipeline.refresh.graph import STEPS
from yelp_pipeline.refresh.operations import resume
from yelp_pipeline.registry.tracking import tracking
from yelp_pipeline.registry.versions import Registry
from yelp_pipeline.release.journal import Journal, publish_lock

pytestmark = pytest.mark.system


def champions(up):
    with tracking(up.settings.paths) as store:
        return Registry(store).aliases()


def question(up, run):
    """Wait until the run asks for approval."""
    up.wait(lambda: run.outcome() or run.states().get("approve") == "awaiting_input")
    assert run.outcome() is None, run.states()
    return up.airflow.call("GET", f"{run.path}/taskInstances/approve/-1/hitlDetails")["body"]


def answer(up, run, option):
    path = f"{run.path}/taskInstances/approve/-1/hitlDetails"
    up.airflow.call("PATCH", path, {"chosen_options": [option]})


def backdate(up, table, column, where):
    """Move a time in Airflow's database 31 days back."""
    with closing(sqlite3.connect(up.settings.paths.airflow / "airflow.db")) as database, database:
        earlier = f"datetime({column}, '-31 days')"
        database.execute(f"UPDATE {table} SET {column} = {earlier} WHERE {where}")


def newest_refresh(up):
    found = up.airflow.call("GET", "dags/yelp_refresh/dagRuns", order_by="-id", limit=1)
    return DagRun(up.airflow, "yelp_refresh", found["dag_runs"][0]["dag_run_id"])


def note_of(up, run):
    return up.airflow.call("GET", run.path)["note"]


def last_lines(up, run, task_id, ending):
    """The task's log, once its last message has that ending, which a callback writes."""

    def look():
        entries = up.airflow.call("GET", f"{run.path}/taskInstances/{task_id}/logs/1")["content"]
        assert not any("error_detail" in entry for entry in entries), "There are stack frames."
        lines = [each["event"] for each in entries if not each["event"].startswith("::")]
        return lines[-1].endswith(ending) and " ".join(lines[-5:])

    return up.services.wait_until(look, f"the log of {task_id}", seconds=60)


def fate_of(up, name):
    """The newest version's description, and the run of the refresh that made it."""
    with tracking(up.settings.paths) as store:
        client = store.client
        version = client.get_model_version(name, Registry(store).versions(name)[-1].number)
        parent = client.get_run(version.run_id).data.tags["mlflow.parentRunId"]
        return version.description, client.get_run(parent)


def ask_again(up, run):
    again = {"dag_run_id": run.run_id, "task_ids": ["approve"], "include_downstream": True}
    again |= {"only_failed": False, "dry_run": False}
    up.airflow.call("POST", "dags/yelp_refresh/clearTaskInstances", again)


def is_rolling_back(task):
    return (task["task_id"], task["state"]) == ("rollback", "running")


def failure_in(up, stage):
    def look():
        failure = status(up.settings)["last_failure"]
        return failure and failure["stage"] == stage and failure

    return up.services.wait_until(look, f"the alert of {stage}", seconds=60)


def write_reviews(up, source, *days):
    with (source / "yelp_academic_dataset_review.json").open() as lines:
        review = json.loads(next(lines))
    rows = [review | {"review_id": f"of-{day}", "date": f"{day} 12:00:00"} for day in days]
    return str(write_tables(up.services.logs / days[-1], {"review": rows}))


def test_an_empty_warehouse_is_skipped(empty_runs):
    assert {state for run in empty_runs for state in run.states().values()} == {"skipped"}


def test_both_dags_publish_the_lists_of_run(first_refresh, lists_of, lists_of_run):
    run, release = first_refresh
    done = [task["task_id"] for task in run.tasks() if task["state"] == "success"]
    assert set(done) == {"plan", *STEPS, "publish", "check_live"}
    assert done.count("lists") == 2
    assert lists_of(release) == lists_of_run


def test_a_gate_links_to_its_run_in_mlflow(up, first_refresh):
    run, release = first_refresh
    links = up.airflow.call("GET", f"{run.path}/taskInstances/gate_sentiment/links")
    server, _, page = links["extra_links"]["MLflow run"].partition("/#/")
    assert server == up.printed["mlflow_url"]
    query, view = {"run_id": re.search(r"/runs/(\w+)", page)[1]}, "workflowType=machine_learning"
    found = up.mlflow.get("/api/2.0/mlflow/runs/get", params=query)
    info = found.json()["run"]["info"]
    assert page == f"experiments/{info['experiment_id']}/runs/{info['run_id']}?{view}"
    assert info["run_id"] == manifest_of(release)["models"]["sentiment"]["run_id"]


def test_unchanged_input_is_skipped(published, small_source):
    ingest = published.airflow.trigger("yelp_ingest", source=str(small_source))
    for run in ingest, published.airflow.trigger("yelp_refresh"):
        assert set(published.finish(run).states().values()) == {"skipped"}


def test_bad_input_fails_without_a_retry_and_reaches_status(published):
    run = published.airflow.trigger("yelp_ingest", source="no such folder")
    [task] = published.finish(run, "failed").tasks()
    assert task["try_number"] == 1
    assert "no such folder" in failure_in(published, "yelp_ingest.ingest")["cause"]


def test_the_ingest_form_refuses_accepts_and_undoes(published, small_source):
    up = published
    source = write_reviews(up, small_source, "2022-01-18", "2022-01-19", "2025-01-01")
    before = warehouse.state(up.settings.paths).digest

    def ingest(outcome="success", **form):
        return up.finish(up.airflow.trigger("yelp_ingest", **form), outcome)

    advice = "run again with Accept ticked in the trigger form."
    refused = ingest("failed", source=source, replace=True)
    assert "has no businesses" in last_lines(up, refused, "ingest", advice)
    assert last_lines(up, ingest("failed", source=source), "ingest", advice)
    # Each batch would otherwise start a refresh.
    up.airflow.call("PATCH", "dags/yelp_refresh", {"is_paused": True})
    try:
        ingest(source=source, accept=True)
        loaded = warehouse.state(up.settings.paths)
        assert loaded.digest != before
        ingest(undo=loaded.batches[-1]["id"])
        assert warehouse.state(up.settings.paths).digest == before
    finally:
        up.airflow.unpause("yelp_refresh")


def test_the_form_blocks_and_unblocks(published):
    up, listed = published, "SELECT DISTINCT business_id FROM recommendations ORDER BY ALL"
    before = up.live.id, up.live.connect().sql(listed).fetchall()
    (blocked,) = before[1][0]
    run = up.finish(up.airflow.trigger("yelp_block", business_ids=[blocked]))
    assert (blocked,) not in up.live.connect().sql(listed).fetchall()
    assert f"{up.live.id} is live" in note_of(up, run)
    up.finish(up.airflow.trigger("yelp_block", action="unblock", business_ids=[blocked]))
    assert (up.live.id, up.live.connect().sql(listed).fetchall()) == before


def test_airflow_s_backfill_plans_for_its_date(published):
    """The date is before the data, which spares the run all but its first task."""
    period = {"from_date": "2004-02-01T00:00:00Z", "to_date": "2004-03-31T00:00:00Z"}
    published.airflow.call("POST", "backfills", {"dag_id": "yelp_refresh"} | period)
    run = DagRun(published.airflow, "yelp_refresh", "backfill__2004-02-29T03:00:00+00:00")
    published.finish(run, "failed")
    assert "2004-02-29" in failure_in(published, "yelp_refresh.plan")["cause"]
    # After a DAG's first run on its schedule, Airflow also starts the latest one that is due.
    published.wait(newest_refresh(published).outcome)


def test_a_failed_step_fails_the_run_although_approval_follows(published):
    run = published.airflow.trigger("yelp_refresh", as_of="2004-01-02")
    assert published.finish(run, "failed").states()["plan"] == "failed"
    assert "2004-01-02" in failure_in(published, "yelp_refresh.plan")["cause"]


def test_a_task_that_is_killed_on_its_last_try_is_reported(up):
    # A rollback has one try, and waits for this lock.
    with publish_lock(up.settings.paths):
        run = up.airflow.trigger("yelp_rollback")
        [pid] = up.wait(lambda: [task["pid"] for task in run.tasks() if is_rolling_back(task)])
        [task] = [each for each in psutil.Process(up.process.pid).children(True) if each.pid == pid]
        task.kill()
    up.finish(run, "failed")
    assert "killed" in failure_in(up, "yelp_rollback.rollback")["cause"]


def test_the_health_check_fails_after_a_failure_until_a_refresh_succeeds(published):
    published.finish(published.airflow.trigger("yelp_ingest", source="no such folder"), "failed")
    run = published.finish(published.airflow.trigger("yelp_health"), "failed")
    assert run.states()["check_staleness"] == "failed"
    published.finish(published.airflow.trigger("yelp_refresh"))
    published.finish(published.airflow.trigger("yelp_health"))


def test_the_health_check_reads_every_byte_of_the_live_release(published):
    path = published.settings.paths.current / "recommendations.duckdb"
    intact = path.read_bytes()
    path.write_bytes(intact[:-1] + b"x")
    published.finish(published.airflow.trigger("yelp_health"), "failed")
    assert "recommendations.duckdb" in " ".join(status(published.settings)["problems"])
    path.write_bytes(intact)


def test_fresh_data_passes_the_health_check_which_removes_old_logs(published):
    logs = published.settings.paths.airflow / "logs"
    recent = list(logs.glob("dag_id=*/run_id=*"))
    old, foreign = (logs / f"dag_id={name}" / "run_id=old" for name in ("yelp_ingest", "theirs"))
    parse = next(logs.glob("dag_processor/2*/*/yelp_study.py.log"))
    old_parse = logs / "dag_processor/2020-01-01" / parse.parent.name / parse.name
    for path in old, foreign, old_parse:
        path.mkdir(parents=True)
        os.utime(path, (0, 0))
    run = published.finish(published.airflow.trigger("yelp_health"))
    assert set(run.states().values()) == {"success"}
    assert recent and all(path.exists() for path in [foreign, parse, *recent])
    assert not old.exists() and not old_parse.exists()


def test_old_runs_leave_the_database_and_their_asset_events_stay(published):
    up = published

    def total(path):
        return up.airflow.call("GET", path)["total_entries"]

    events, refreshes = total("assets/events"), total("dags/yelp_refresh/dagRuns")
    backdate(up, "dag_run", "start_date", "dag_id = 'yelp_ingest'")
    backdate(up, "asset_event", "timestamp", "true")
    clean_database(up.services, airflow_environment(up.settings.paths, None, port=0, mlflow_url=""))
    assert total("dags/yelp_ingest/dagRuns") == 0
    assert total("dags/yelp_ingest/dagRuns/~/taskInstances") == 0
    assert (total("assets/events"), total("dags/yelp_refresh/dagRuns")) == (events, refreshes)


def test_rejection_silence_approval_and_rollback(published, small_source):
    up, first_champions = published, champions(published)

    # Eight days of data make a retrain due. Rejected, it leaves the champions to serve the data.
    rejected = up.ingest(source=write_reviews(up, small_source, "2022-01-27"))
    assert "[sentiment](" in question(up, rejected)
    assert fate_of(up, "sentiment")[0].startswith("Passed (the gate, 2")
    answer(up, rejected, "Reject")
    assert up.finish(rejected).states()["publish"] == "skipped"
    assert "rejected (admin)" in note_of(up, rejected)
    description, refresh = fate_of(up, "sentiment")
    assert description.startswith("Rejected (admin, 2") and refresh.info.status == "KILLED"
    assert refresh.data.tags["mlflow.note.content"].startswith("Rejected (admin, 2")
    up.finish(newest_refresh(up))
    second = up.live
    assert manifest_of(second)["as_of"] == "2022-01-28"
    assert manifest_of(second)["model_versions"] == champions(up) == first_champions

    # That refresh removed the rejected draft, so clearing the task makes a new run ask again.
    ask_again(up, rejected)
    assert up.finish(rejected).states()["refresh_again"] == "success"
    question(up, run := newest_refresh(up))

    # Silence is a rejection too.
    backdate(up, "task_instance", "trigger_timeout", "state = 'awaiting_input'")
    states = up.finish(run).states()
    assert (states["publish"], states["refresh_again"]) == ("skipped", "success")
    assert fate_of(up, "sentiment")[0].startswith("Rejected (no answer in time, 2")
    up.finish(newest_refresh(up))
    assert (up.live.id, champions(up)) == (second.id, first_champions)

    # This draft is kept, so the task itself asks again. During a hold it warns, and the run fails.
    up.finish(up.airflow.trigger("yelp_rollback", release_id=second.id))
    ask_again(up, run)
    assert "serves nothing yet.** A rollback holds the live release (admin" in question(up, run)
    answer(up, run, "Approve")
    assert up.finish(run, "failed").states()["check_live"] == "failed"
    advice = "Run yelp_rollback with the action resume to end that."
    assert "is not live" in last_lines(up, run, "check_live", advice)
    assert note_of(up, run).endswith(advice)
    assert fate_of(up, "sentiment")[0].startswith("Held (")
    assert (up.live.id, champions(up)) == (second.id, first_champions)

    # The approval is kept, although no retraining is due.
    up.finish(up.airflow.trigger("yelp_rollback", action="resume"))
    assert not Journal.read(up.settings.paths).held_since
    states = up.finish(up.airflow.trigger("yelp_refresh")).states()
    assert (states["approve"], states["refresh_again"]) == ("skipped", "skipped")
    assert manifest_of(up.live)["model_versions"] == champions(up) != first_champions
    assert fate_of(up, "sentiment")[0].startswith("Promoted (admin, 2")

    up.finish(up.airflow.trigger("yelp_rollback"))
    assert (up.live.id, champions(up)) == (second.id, first_champions)
    assert Journal.read(up.settings.paths).held_since
    assert fate_of(up, "sentiment")[0].startswith("Rolled back (admin, 2")
    resume(up.settings)


@pytest.mark.skipif(not UV.exists(), reason="it installs with the uv that make puts in .venv")
def test_the_manual_s_recommender_is_backtested_goes_live_and_is_rolled_back(published):
    up, before = published, (published.live.id, champions(published))
    install = [UV, "pip", "install", "--quiet", "--no-deps", "--python", sys.executable]
    subprocess.run([*install, "--target", up.site, ROOT / "examples/als"], check=True)
    for dag_id, form in {
        "yelp_refresh": {"recommender": "als_recommender:ALS"},
        "yelp_evaluate": {"as_of": ["2021-07-01"], "recommenders": ["als_recommender:ALS"]},
    }.items():
        with pytest.raises(Unavailable, match="answered 400"):
            up.airflow.trigger(dag_id, **form)

    run = up.finish(up.airflow.trigger("yelp_evaluate", as_of=["2021-07-01"], recommenders=["als"]))
    assert re.search(r"als 0.*popularity 0", note_of(up, run))
    links = up.airflow.call("GET", f"{run.path}/taskInstances/evaluate/links")["extra_links"]
    query = {"run_id": re.search(r"/runs/(\w+)", links["MLflow run"])[1]}
    logged = up.mlflow.get("/api/2.0/mlflow/artifacts/list", params=query).json()["files"]
    assert "ndcg.png" in [each["path"] for each in logged]
    assert (up.live.id, champions(up)) == before

    form = {"recommender": "als", "retrain": "never", "go_live": True, "accept": True}
    up.finish(up.airflow.trigger("yelp_refresh", **form))
    assert manifest_of(up.live)["settings"]["lists"]["recommender"] == "als"
    assert champions(up)["recommender"] != before[1]["recommender"]

    up.finish(up.airflow.trigger("yelp_rollback"))
    assert (up.live.id, champions(up)) == before
    resume(up.settings)


def test_the_form_forgets_a_user_and_erases_itself(published):
    """It comes last, because a user cannot be brought back."""
    up, listed = published, "SELECT DISTINCT user_id FROM recommendations ORDER BY ALL"
    (user,) = up.live.connect().sql(listed).fetchall()[-1]
    run = up.finish(up.airflow.trigger("yelp_forget", user_ids=[user], now=True))
    assert (user,) not in up.live.connect().sql(listed).fetchall()
    assert up.airflow.call("GET", run.path)["conf"]["user_ids"] == ["*" * len(user)]
    assert files_with(up.settings.paths.root, user) == []

    up.finish(up.airflow.trigger("yelp_refresh"))
    assert up.live.manifest.variant_of is None
    assert (user,) not in up.live.connect().sql(listed).fetchall()

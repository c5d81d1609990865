import json
import os
import subprocess
import sys

import pytest

from yelp_pipeline.core.errors import PipelineError
from yelp_pipeline.core.files import bundled
from yelp_pipeline.refresh.graph import GROUPS, SNAPSHOT, STEPS, ancestors
from yelp_pipeline.settings import load_settings

# In a process of its own, because importing Airflow takes over logging and writes to its home.
DESCRIBE = """
import json, sys
from airflow import plugins_manager
from airflow.dag_processing.dagbag import DagBag
from yelp_pipeline.core.errors import AuditFailed, Unavailable

bag = DagBag(sys.argv[1])
policy = bag.dags["yelp_refresh"].get_task("audit").retry_policy
errors = AuditFailed("bad"), Unavailable("down"), MemoryError()
print(json.dumps({
    "errors": bag.import_errors,
    "modules": list(sys.modules),
    "links": [link.name for link in plugins_manager.get_operator_extra_links()],
    "on_error": [policy.evaluate(error, 1, 3).action.value for error in errors],
    "dags": {name: {
        "doc": dag.doc_md,
        "cron": getattr(getattr(dag.timetable, "timetable", dag.timetable), "expression", None),
        "after": {t.task_id: list(t.get_flat_relative_ids(upstream=True)) for t in dag.tasks},
        "groups": {task.task_id: task.task_group.group_id for task in dag.tasks},
        "queues": sorted({task.queue for task in dag.tasks}),
        "endless": [task.task_id for task in dag.tasks if not task.execution_timeout],
    } for name, dag in bag.dags.items()},
}))
"""


@pytest.fixture(scope="module")
def parsed(tmp_path_factory):
    """The DAGs and the plugin, linked into an Airflow as docs/deployment.md says."""
    folder = tmp_path_factory.mktemp("airflow")
    for name in "dags", "plugins":
        (folder / name).mkdir()
        (folder / name / "yelp").symlink_to(bundled(name))
    env = {"AIRFLOW_HOME": str(folder), "YELP_PIPELINE_SCHEDULE__REFRESH": "5 4 * * *"}
    env["YELP_PIPELINE_EXPORT__FILES_URL"] = str(folder / "exported")
    command = [sys.executable, "-c", DESCRIBE, folder / "dags"]
    output = subprocess.check_output(command, env=os.environ | env)
    return json.loads(output.splitlines()[-1])


def test_every_dag_has_docs_and_time_outs(parsed):
    assert parsed["errors"] == {} and len(parsed["dags"]) == len(list(bundled("dags").glob("*.py")))
    assert all(dag["doc"] and not dag["endless"] for dag in parsed["dags"].values())


def test_urgent_dags_keep_the_default_queue_outside_compose(parsed):
    assert {queue for dag in parsed["dags"].values() for queue in dag["queues"]} == {"default"}


def test_the_plugin_is_loaded(parsed):
    assert "MLflow run" in parsed["links"]


def test_parsing_imports_no_heavy_library(parsed):
    heavy = {"mlflow", "xgboost", "gensim", "sklearn", "numba", "pandas", "great_expectations"}
    assert not heavy & set(parsed["modules"])


def test_the_refresh_is_the_graph(parsed):
    dag = parsed["dags"]["yelp_refresh"]
    expected = {name: ancestors(name) - {SNAPSHOT} | {"plan"} for name in STEPS}
    expected |= {"plan": set(), "publish": {"plan", *STEPS}}
    expected["check_live"] = expected["export"] = {"plan", *STEPS, "publish"}
    assert {name: set(upstream) for name, upstream in dag["after"].items()} == expected
    groups = {step.name: group for group, steps in GROUPS.items() for step in steps}
    assert dag["groups"] == groups | dict.fromkeys(["plan", "publish", "check_live", "export"])


@pytest.mark.parametrize("name", ["yelp_ingest", "yelp_rollback", "yelp_block"])
def test_the_export_follows_whatever_can_change_the_live_release(parsed, name):
    after = parsed["dags"][name]["after"]
    assert set(after["export"]) == set(after) - {"export"}


def test_only_what_a_retry_cannot_mend_fails_at_once(parsed):
    assert parsed["on_error"] == ["fail", "retry", "default"]


def test_the_schedules_follow_the_settings(parsed):
    crons = {name: dag["cron"] for name, dag in parsed["dags"].items()}
    assert crons["yelp_refresh"] == "5 4 * * *" and crons["yelp_ingest"] == "*/15 * * * *"
    assert crons["yelp_rollback"] is crons["yelp_study"] is None


def test_a_schedule_that_is_no_cron_line_is_refused():
    with pytest.raises(PipelineError, match=r"schedule\.refresh.*cron"):
        load_settings(schedule={"refresh": "nightly"})

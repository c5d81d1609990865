"""A command in a process of its own, which is killed at a chosen point."""

import multiprocessing
import os
import signal
from dataclasses import replace

from yelp_pipeline.cli import app
from yelp_pipeline.core.forgotten import Forgotten
from yelp_pipeline.erasure import artifacts, records, releases, sealed, warehouses
from yelp_pipeline.refresh import erasing, graph, publishing, retention
from yelp_pipeline.registry.versions import Registry
from yelp_pipeline.release.export import files, postgres
from yelp_pipeline.release.journal import Journal
from yelp_pipeline.snapshot import build

# The process dies as the function returns, so the work is done and nothing has taken note of it.
FUNCTIONS = {
    "snapshot": (build, "build_snapshot"),
    "registered": (Registry, "register"),
    "committed": (publishing, "commit"),
    "journalled": (Journal, "write"),
    "switched": (Journal, "switch"),
    "one_alias_moved": (Registry, "point_champion"),
    "uploaded": (files, "upload"),
    "table_loaded": (postgres, "load_table"),
    "pruned": (retention, "prune_releases"),
}
ERASURE_STAGES = {
    "recorded": (Forgotten, "record"),
    "outputs_removed": (erasing, "remove_rebuildable"),
    "texts_erased": (releases.ReleaseEraser, "erase_texts"),
    "one_model_logged": (sealed, "sync"),
    "models_erased": (artifacts, "erase_artifacts"),
    "one_release_logged": (sealed, "sync"),
    "releases_erased": (releases.ReleaseEraser, "commit"),
    "inbox_erased": (erasing, "erase_inbox"),
    "records_erased": (records, "erase_airflow"),
    "one_warehouse_copied": (warehouses, "copy_others_rows"),
    "warehouses_replaced": (warehouses, "sync"),
}
FUNCTIONS |= ERASURE_STAGES
# Each process is forked from one that has imported these, which takes longer than most steps.
PRELOADED = ["gensim", "great_expectations", "matplotlib.figure", "mlflow.pyfunc", "numba"]
PRELOADED += ["mlflow.store.tracking.sqlalchemy_store", "sklearn.cluster", "xgboost", __name__]


def kill(scenario, point, *words):
    """Run `yelp-pipeline WORDS...` on the scenario's home, and see that it dies at the point."""
    processes = multiprocessing.get_context("forkserver")
    processes.set_forkserver_preload(PRELOADED)
    words = [*map(str, words), "--home", str(scenario.home.root)]
    process = processes.Process(target=run_until, args=(point, words, dict(os.environ)))
    process.start()
    process.join()
    assert process.exitcode == -signal.SIGKILL, f"{point} was not reached"


def fatal(function):
    def call(*arguments, **options):
        function(*arguments, **options)
        os.kill(os.getpid(), signal.SIGKILL)

    return call


def run_until(point, words, environment):
    os.environ.clear()
    os.environ.update(environment)
    if point in FUNCTIONS:
        setattr(*FUNCTIONS[point], fatal(getattr(*FUNCTIONS[point])))
    else:
        graph.STEPS[point] = replace(
            graph.STEPS[point], function=fatal(graph.STEPS[point].function)
        )
    app(words)

"""Imported once by the process that Airflow forks its tasks from.

Each task would otherwise spend about two seconds on importing these, and a refresh has over twenty.
Nothing may be computed here: thread pools do not survive a fork.
"""

import gc
from importlib import import_module

from yelp_pipeline.core.resources import import_libraries, prepare_libraries

AIRFLOW_MODULES = (
    "airflow.dag_processing.dagbag",
    "airflow.executors.local_executor",
    "airflow.providers.standard.operators.hitl",
    "airflow.sdk.execution_time.task_runner",
)

prepare_libraries()
import_libraries()
for module in AIRFLOW_MODULES:
    import_module(module)
# Keeps the collector from touching, and so copying, the pages that the tasks share.
gc.freeze()

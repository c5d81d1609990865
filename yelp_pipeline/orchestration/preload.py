"""Imported once by the process that Airflow forks its tasks from.

Each task would otherwise spend about two seconds on importing these, and a refresh has over twenty.
Nothing may be computed here: thread pools do not survive a fork.
"""

import gc
from importlib import import_module

from yelp_pipeline.core.resources import prepare_libraries

LIBRARIES = (
    "duckdb",
    "filelock",
    "gensim",
    "great_expectations",
    "matplotlib.figure",
    "mlflow.pyfunc",
    "mlflow.store.model_registry.sqlalchemy_store",
    "mlflow.store.tracking.sqlalchemy_store",
    "numba",
    "pydantic_settings",
    "sklearn.cluster",
    "sklearn.linear_model",
    "xgboost",
    "airflow.dag_processing.dagbag",
    "airflow.executors.local_executor",
    "airflow.providers.standard.operators.hitl",
    "airflow.sdk.execution_time.task_runner",
)

prepare_libraries()
for library in LIBRARIES:
    import_module(library)
# Keeps the collector from touching, and so copying, the pages that the tasks share.
gc.freeze()

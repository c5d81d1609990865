"""The threads and memory that this process may use."""

import os
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path

USUAL_MEMORY_GB = 8.0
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
)


@dataclass
class Limits:
    threads: int = 1
    memory_gb: float = 4
    spill: Path | None = None


limits = Limits()


def apply(threads: int | None, memory_gb: float | None, spill: Path) -> None:
    """Set the limits for every library. Left out, they follow the machine or its container."""
    from threadpoolctl import threadpool_limits

    cores, available_gb = available()
    limits.threads = threads or cores
    limits.memory_gb = memory_gb or min(USUAL_MEMORY_GB, available_gb)
    limits.spill = spill
    # Arrow sizes its pool by this too.
    os.environ["OMP_NUM_THREADS"] = str(limits.threads)
    prepare_libraries()
    threadpool_limits(1, "blas")


def prepare_libraries() -> None:
    """Set what the numeric libraries read when they are loaded."""
    # BLAS results change with its thread count, so it gets one and `parallel_map` uses the cores.
    os.environ["OPENBLAS_NUM_THREADS"] = os.environ["VECLIB_MAXIMUM_THREADS"] = "1"
    # Threads that spin while they wait make XGBoost four times slower on a busy machine.
    os.environ.setdefault("OMP_WAIT_POLICY", "passive")


def import_libraries() -> None:
    """Import now what a refresh would import as it goes."""
    for library in LIBRARIES:
        import_module(library)


def available() -> tuple[int, float]:
    """The cores and GB that this process may use. DuckDB reads affinity and container quotas."""
    import duckdb

    query = """SELECT current_setting('threads'),
        parse_formatted_bytes(current_setting('memory_limit'))"""
    [(cores, memory)] = duckdb.connect().sql(query).fetchall()
    return cores, memory / 1e9

"""The pipeline under Airflow: the tasks that the DAG files wire, and the servers that run them."""

from datetime import timedelta

# How long Airflow's logs, and under `up` its records of runs, are kept.
HISTORY = timedelta(days=30)

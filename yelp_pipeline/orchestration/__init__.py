"""The pipeline under Airflow: the tasks that the DAG files wire, and the servers that run them."""

"""The HTTP service behind `yelp-pipeline serve`. It needs neither Airflow nor MLflow."""

"""The Recommendations page in Airflow, its JSON API, and the report of a release."""

"""Messages advise commands and their options. In Airflow they name the DAG and the form's field."""

EQUIVALENTS = {
    "with --accept": "with Accept ticked in the trigger form",
    "with --go-live": "with Go live ticked in the trigger form",
    "with --source PATH": "with the field Source of yelp_ingest",
    "`ingest --undo BATCH`": "the field Undo of yelp_ingest",
    "`ingest --replace`": "the field Replace of yelp_ingest",
    "`yelp-pipeline resume`": "yelp_rollback with the action resume",
    "`yelp-pipeline run --source PATH`": "yelp_ingest",
    "`yelp-pipeline run`": "yelp_refresh",
    "`rollback`": "yelp_rollback",
    "Set YELP_PIPELINE_TRACEBACK=1 and run again to see where.": "The task's log shows where.",
}


def for_airflow(message: str) -> str:
    for command, form in EQUIVALENTS.items():
        message = message.replace(command, form)
    return message

"""The task of `yelp_ingest`."""

from pathlib import Path
from typing import Any

from airflow.sdk import Param
from airflow.sdk.exceptions import AirflowSkipException

from yelp_pipeline.core.errors import PipelineError
from yelp_pipeline.orchestration.advice import for_airflow
from yelp_pipeline.orchestration.base import WAREHOUSE, exclusive_worker
from yelp_pipeline.settings import Settings, load_settings

FORM = {
    "source": Param(
        None,
        type=["null", "string"],
        title="Source",
        description="The zip, a tar, a folder or a file, as the worker sees it. A relative path "
        "starts in the home. Leave it empty to take the inbox.",
    ),
    "replace": Param(
        False,
        type="boolean",
        title="Replace",
        description="Make the source the warehouse's whole content, as for a new Yelp release.",
    ),
    "undo": Param(
        None,
        type=["null", "integer"],
        title="Undo",
        description="The number of a batch to take back out, in place of loading anything. The "
        "Recommendations page lists the batches.",
    ),
    "accept": Param(
        False,
        type="boolean",
        title="Accept",
        description="Apply all rows of a repeated file, a mass removal, or dates far ahead.",
    ),
}


def take_delivery(
    params: dict[str, Any], dag_run: Any, inlet_events: Any, outlet_events: Any
) -> None:
    from yelp_pipeline.ingest import warehouse
    from yelp_pipeline.refresh.operations import apply_closures
    from yelp_pipeline.release.disk import gathering_until

    settings = load_settings()
    due = gathering_until(settings) if dag_run.run_type == "scheduled" else None
    with exclusive_worker(settings):
        if report := change_warehouse(settings, params):
            print(for_airflow(report))
        apply_closures(settings, only_if_urgent=bool(due))

    # Comparing with the last event also announces a batch that an earlier try committed before it
    # died, and one that was loaded or undone from the command line.
    data = warehouse.state(settings.paths)
    last = inlet_events[WAREHOUSE].ascending(False).limit(1)
    if not data or any(event.extra.get("digest") == data.digest for event in last):
        raise AirflowSkipException("The warehouse has not changed.")
    if due:
        raise AirflowSkipException(
            f"The data is in the warehouse. To keep the releases within retention.grace_gb, its "
            f"refresh waits until {due:%H:%M} UTC. Trigger yelp_refresh to publish it now."
        )
    outlet_events[WAREHOUSE].extra = {
        "digest": data.digest,
        "newest_review": str(data.newest_review),
    }


def change_warehouse(settings: Settings, params: dict[str, Any]) -> str:
    """Do what the form asks. Returns the report, which is empty if the inbox was."""
    from yelp_pipeline.ingest.inbox import take_inbox
    from yelp_pipeline.ingest.load import ingest
    from yelp_pipeline.ingest.undo import undo

    source, batch, accept = params["source"], params["undo"], params["accept"]
    if batch is not None:
        if source or params["replace"]:
            raise PipelineError("Undo was chosen with Source or Replace.", "Do one in each run.")
        undo(settings, batch, accept)
        return f"Batch {batch} is undone."
    if source:
        path = settings.paths.root / Path(source).expanduser()
        return str(ingest(settings, path, params["replace"], accept))
    if params["replace"]:
        raise PipelineError("Replace was chosen without a source.", "Name the new files in Source.")
    return str(take_inbox(settings, accept) or "")

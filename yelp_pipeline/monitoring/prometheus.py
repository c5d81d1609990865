"""What `status` finds, as gauges in Prometheus's text format."""

import time
from datetime import UTC, datetime
from typing import Any

from prometheus_client import CollectorRegistry, Gauge, generate_latest

GAUGES = {
    "healthy": "1 if `status` finds no problem.",
    "problems": "How many problems `status` finds.",
    "status_timestamp_seconds": "When these figures were taken.",
    "last_success_timestamp_seconds": "When a refresh last succeeded, or 0.",
    "last_failure_timestamp_seconds": "When a stage last failed, or 0.",
    "held": "1 if a rollback holds the live release.",
    "blocked_restaurants": "How many restaurants are blocked.",
    "unsent_alerts": "How many messages the webhook has yet to take.",
    "disk_used_bytes": "The size of the home.",
    "disk_free_bytes": "The room left on the home's disk.",
    "release_info": "The live release.",
    "release_created_timestamp_seconds": "When the live lists were made.",
    "release_as_of_timestamp_seconds": "The day that the live release's data ends before.",
    "table_rows": "The rows of each published table.",
    "model_info": "The version of each model that the live release serves.",
    "export_up_to_date": "1 if the target has the live release.",
    "export_last_success_timestamp_seconds": "When an export to the target last succeeded, or 0.",
}


def exposition(found: dict[str, Any]) -> str:
    registry, gauges = CollectorRegistry(), dict[str, Gauge]()

    def add(name: str, value: float, **labels: str) -> None:
        if name not in gauges:
            gauges[name] = Gauge(name, GAUGES[name], labels, "yelp_pipeline", registry=registry)
        (gauges[name].labels(**labels) if labels else gauges[name]).set(value)

    add("healthy", found["healthy"])
    add("problems", len(found["problems"]))
    add("status_timestamp_seconds", time.time())
    for event in ("last_success", "last_failure"):
        add(f"{event}_timestamp_seconds", seconds(found[event] and found[event]["at"]))
    add("held", bool(found["held_since"]))
    add("blocked_restaurants", len(found["blocked"]))
    add("unsent_alerts", found["unsent_alerts"])
    for kind in ("used", "free"):
        add(f"disk_{kind}_bytes", found["disk"][f"{kind}_gb"] * 1e9)
    if live := found["live"]:
        synthetic = str(live["synthetic"]).lower()
        add("release_info", 1, release_id=live["release_id"], synthetic=synthetic)
        add("release_created_timestamp_seconds", seconds(live["created_at"]))
        add("release_as_of_timestamp_seconds", seconds(live["as_of"]))
        for table, summary in live["tables"].items():
            add("table_rows", summary["rows"], table=table)
        for model, version in live["model_versions"].items():
            add("model_info", 1, model=model, version=version)
    for export in found["exports"]:
        target = export["target"]
        add("export_up_to_date", export["up_to_date"], target=target)
        add("export_last_success_timestamp_seconds", seconds(export["exported_at"]), target=target)
    return generate_latest(registry).decode()


def seconds(moment: str | None) -> float:
    """The Unix time of a moment or a date in UTC."""
    return datetime.fromisoformat(moment).replace(tzinfo=UTC).timestamp() if moment else 0

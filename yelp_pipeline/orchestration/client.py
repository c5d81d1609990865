"""A small client of Airflow's REST API, which `up`, the tests and the benchmarks use."""

from typing import Any
from urllib.parse import quote

import httpx2

from yelp_pipeline.core.errors import Unavailable

USER = "admin"
FINISHED = "success", "failed"

Record = dict[str, Any]


def is_responding(url: str) -> bool:
    try:
        return httpx2.get(url, trust_env=False).is_success
    except httpx2.TransportError:
        return False


class AirflowClient:
    def __init__(self, url: str, password: str) -> None:
        self.url, self.password = url, password
        # A connection that is kept alive can be closed by the server just as it is used again.
        no_keepalive = httpx2.Limits(max_keepalive_connections=0)
        self.http = httpx2.Client(base_url=url, timeout=120, limits=no_keepalive, trust_env=False)
        login = self.http.post("/auth/token", json={"username": USER, "password": password})
        self.http.headers["Authorization"] = f"Bearer {json_or_raise(login)['access_token']}"

    def call(self, method: str, path: str, body: Record | None = None, **query: Any) -> Any:
        return json_or_raise(self.http.request(method, f"/api/v2/{path}", json=body, params=query))

    def dag_ids(self) -> set[str]:
        return {dag["dag_id"] for dag in self.call("GET", "dags")["dags"]}

    def is_scheduling(self) -> bool:
        return bool(self.call("GET", "monitor/health")["scheduler"]["status"] == "healthy")

    def unpause(self, dag_id: str) -> None:
        self.call("PATCH", f"dags/{dag_id}", {"is_paused": False})

    def trigger(self, dag_id: str, **form: object) -> "DagRun":
        run = self.call("POST", f"dags/{dag_id}/dagRuns", {"logical_date": None, "conf": form})
        return DagRun(self, dag_id, run["dag_run_id"])


class DagRun:
    def __init__(self, client: AirflowClient, dag_id: str, run_id: str) -> None:
        self.client, self.dag_id, self.run_id = client, dag_id, run_id
        self.path = f"dags/{dag_id}/dagRuns/{quote(run_id, safe='')}"

    def outcome(self) -> str | None:
        """Return `success` or `failed`, or None while the run has not finished."""
        state = self.client.call("GET", self.path)["state"]
        return state if state in FINISHED else None

    def triggered(self, dag_id: str) -> "DagRun | None":
        """Return the run of `dag_id` that this run's asset event started, or None until then."""
        found = self.client.call(
            "GET", "assets/events", source_dag_id=self.dag_id, source_run_id=self.run_id
        )
        runs = [run for event in found["asset_events"] for run in event["created_dagruns"]]
        ids = [run["run_id"] for run in runs if run["dag_id"] == dag_id]
        return DagRun(self.client, dag_id, ids[0]) if ids else None

    def tasks(self) -> list[Record]:
        return list(
            self.client.call("GET", f"{self.path}/taskInstances", limit=100)["task_instances"]
        )

    def states(self) -> dict[str, str | None]:
        return {task["task_id"]: task["state"] for task in self.tasks()}


def json_or_raise(response: httpx2.Response) -> Any:
    if response.is_error:
        cause = f"Airflow answered {response.status_code} to {response.url.path}: {response.text}."
        raise Unavailable(cause, "See the log of its API server.")
    return response.json()

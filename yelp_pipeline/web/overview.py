"""A release at a glance: its checks, its models, drift, and how it compares with earlier ones."""

from collections.abc import Iterator
from datetime import date, datetime
from typing import Any

from yelp_pipeline.ingest.ledger import validation_folder
from yelp_pipeline.monitoring.drift import DRIFT_LIMIT
from yelp_pipeline.registry.tracking import run_page
from yelp_pipeline.release.reader import Release
from yelp_pipeline.settings import Settings
from yelp_pipeline.validation.results import CHECKS_FILE, CheckResult, read_checks
from yelp_pipeline.web.cached_release import Row, predecessor
from yelp_pipeline.web.schemas import ReleaseResponse, Schema

NEWEST_BATCHES = 5


class Estimate(Schema):
    mean: float
    low: float
    high: float
    """`low` and `high` bound a 95% interval."""


class Contest(Schema):
    as_of: date
    """Of the release that held it, which is an earlier one when no retraining was due."""
    version: str
    """The challenger's."""
    rows: int
    challenger: Estimate
    baseline: Estimate
    champion: Estimate | None
    over_baseline: Estimate
    """The challenger's gain, paired row by row."""
    over_champion: Estimate | None
    metrics: dict[str, float]


class ServedModel(Schema):
    name: str
    version: str
    trained_until: date
    verdict: str
    """What became of this refresh's challenger: `promoted`, `rejected`, `held` or `kept`."""
    reason: str
    score_name: str
    """Higher is better."""
    baseline_name: str
    contest: Contest | None
    """The newest comparison, if there have ever been enough rows for one."""
    mlflow_url: str


class Batch(Schema):
    id: int
    time: datetime
    checks: list[CheckResult]
    """Empty if the batch's report has been removed."""


class Drift(Schema):
    rows: int = 0
    """How many of the reviews since the previous release were sampled."""
    shifts: dict[str, float] = {}  # noqa: RUF012
    """The population stability index of each signal."""
    limit: float = DRIFT_LIMIT
    suspect_batches: list[int] = []  # noqa: RUF012


class Figures(Schema):
    release_id: str
    as_of: date
    users: int
    """Users with a list."""
    restaurants: int
    """Restaurants that are in some list."""
    fallback_share: float
    """The share of rows that come from the popular list."""
    churn: float | None = None
    """The share of the previous release's rows that were replaced."""
    scores: dict[str, tuple[Estimate, float]]
    """Of each model that was measured: the served version's score, and its baseline's."""
    later: dict[str, float]
    """How the lists did on the reviews that came afterwards."""


class Summary(ReleaseResponse):
    created_at: datetime
    retrain_reason: str | None
    blocked: list[str]
    rows: dict[str, int]
    """Of each published table."""
    models: list[ServedModel]
    audit: list[CheckResult]
    batches: list[Batch]
    """The newest five in the release, newest first."""
    drift: Drift
    trend: list[Figures]
    """This release, last, after those of its forerunners that are kept."""
    dag_run_id: str | None
    """Null if `yelp-pipeline run` built it."""
    mlflow_url: str


def summarise(release: Release, settings: Settings) -> Summary:
    manifest = release.manifest
    manifests = [each.manifest for each in lineage(release, settings)]
    later = {each["release_id"]: each["metrics"] for each in manifest["later_scores"]}
    parts = {
        "rows": {name: table["rows"] for name, table in manifest["tables"].items()},
        "models": [
            record | {"name": name, "mlflow_url": mlflow_url(manifest, name, settings)}
            for name, record in manifest["models"].items()
        ],
        "audit": manifest["audit"]["checks"],
        "batches": [checked(each, settings) for each in manifest["batches"][::-1][:NEWEST_BATCHES]],
        "trend": [figures(each, later.get(each["release_id"], {})) for each in manifests[::-1]],
        "mlflow_url": mlflow_url(manifest, "refresh", settings),
    }
    return Summary.model_validate(manifest | parts)


def lineage(release: Release, settings: Settings) -> Iterator[Release]:
    """The release and its kept forerunners, newest first."""
    seen: set[str] = set()
    found: Release | None = release
    while found and found.id not in seen:
        seen.add(found.id)
        yield found
        found = predecessor(found, settings)


def checked(batch: Row, settings: Settings) -> Row:
    folder = validation_folder(settings.paths, batch["id"])
    return batch | {"checks": read_checks(folder) if (folder / CHECKS_FILE).exists() else []}


def figures(manifest: Row, later: dict[str, float]) -> Row:
    def score(record: Row) -> tuple[Any, float]:
        compared = record["comparison"]
        served = "challenger" if record["challenger"] == record["version"] else "champion"
        return compared[served], compared["baseline"]["mean"]

    measured = {name: each for name, each in manifest["models"].items() if each.get("comparison")}
    return dict(manifest["audit"]["figures"]) | {
        "release_id": manifest["release_id"],
        "as_of": manifest["as_of"],
        "scores": {name: score(record) for name, record in measured.items()},
        "later": later,
    }


def mlflow_url(manifest: Row, run: str, settings: Settings) -> str:
    return run_page(settings, manifest["mlflow_experiment_id"], manifest["mlflow_run_ids"][run])

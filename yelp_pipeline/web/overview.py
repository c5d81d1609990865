"""A release at a glance: its checks, its models, drift, and how it compares with earlier ones."""

from collections.abc import Iterator
from datetime import date, datetime

from yelp_pipeline.core import sql
from yelp_pipeline.ingest.ledger import validation_folder
from yelp_pipeline.monitoring.drift import DRIFT_LIMIT
from yelp_pipeline.registry.records import Estimate, GateRecord, Record
from yelp_pipeline.registry.tracking import run_page
from yelp_pipeline.release.manifest import Drift, Manifest, Overruling
from yelp_pipeline.release.reader import Release
from yelp_pipeline.settings import Settings
from yelp_pipeline.validation.results import CHECKS_FILE, CheckResult, read_checks
from yelp_pipeline.web.cached_release import Row, predecessor
from yelp_pipeline.web.schemas import ReleaseResponse

NEWEST_BATCHES = 5


class ServedModel(GateRecord):
    name: str
    mlflow_url: str


class BatchChecks(Record):
    id: int
    time: datetime
    checks: list[CheckResult]
    """Empty if the batch's report has been removed."""


class DriftWithLimit(Drift):
    limit: float = DRIFT_LIMIT


class ReleaseFigures(Record):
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
    """For each model that was evaluated, the served version's score and its baseline's."""
    later: dict[str, float]
    """How the lists did on the reviews that came afterwards."""


class BlockedRestaurant(Record):
    business_id: str
    name: str | None
    city: str | None
    in_release: bool


class Summary(ReleaseResponse):
    created_at: datetime
    retrain_reason: str | None
    overruled: Overruling | None
    blocked: list[str]
    blocked_restaurants: list[BlockedRestaurant]
    rows: dict[str, int]
    """The size of each published table."""
    models: list[ServedModel]
    audit: list[CheckResult]
    batches: list[BatchChecks]
    """The newest five in the release, newest first."""
    drift: DriftWithLimit
    trend: list[ReleaseFigures]
    """The kept releases that came before this one, and then this one."""
    dag_run_id: str | None
    """Null if `yelp-pipeline run` built it."""
    mlflow_url: str


def summarise(release: Release, settings: Settings) -> Summary:
    manifest, lineage = release.manifest, list(predecessors(release, settings))[::-1]
    later = {each.release_id: each.metrics for each in manifest.later_scores}
    urls = {
        name: run_page(settings, manifest.mlflow_experiment_id, run_id)
        for name, run_id in manifest.mlflow_run_ids.items()
    }
    parts = {
        "rows": {name: table.rows for name, table in manifest.tables.items()},
        "models": [
            ServedModel(**dict(record), name=name, mlflow_url=urls[name])
            for name, record in manifest.models.items()
        ],
        "blocked_restaurants": blocked_restaurants(release),
        "audit": manifest.audit.checks,
        "batches": [
            batch | {"checks": batch_checks(batch["id"], settings)}
            for batch in manifest.batches[::-1][:NEWEST_BATCHES]
        ],
        "trend": [figures(each.manifest, later.get(each.id, {})) for each in lineage],
        "mlflow_url": urls["refresh"],
    }
    return Summary.model_validate(manifest.model_dump() | parts)


def blocked_restaurants(release: Release) -> list[Row]:
    if not release.manifest.blocked:
        return []
    query = f"""
        SELECT business_id, name, city, known.business_id IS NOT NULL AS in_release
        FROM (SELECT unnest(?) AS business_id)
        LEFT JOIN {sql.parquet(release.parquet("restaurants"))} AS known USING (business_id)
        ORDER BY name, business_id"""
    with sql.connect() as connection:
        return sql.records(connection, query, [release.manifest.blocked])


def predecessors(release: Release, settings: Settings) -> Iterator[Release]:
    """The release and the kept ones before it, newest first."""
    seen: set[str] = set()
    found: Release | None = release
    while found and found.id not in seen:
        seen.add(found.id)
        yield found
        found = predecessor(found, settings)


def batch_checks(batch_id: int, settings: Settings) -> list[CheckResult]:
    folder = validation_folder(settings.paths, batch_id)
    return read_checks(folder) if (folder / CHECKS_FILE).exists() else []


def figures(manifest: Manifest, later: dict[str, float]) -> ReleaseFigures:
    scores = {}
    for name, record in manifest.models.items():
        if compared := record.comparison:
            served = (
                compared.challenger if record.challenger == record.version else compared.champion
            )
            scores[name] = served, compared.baseline.mean
    parts = {"release_id": manifest.release_id, "as_of": manifest.as_of, "later": later}
    return ReleaseFigures.model_validate(manifest.audit.figures | parts | {"scores": scores})

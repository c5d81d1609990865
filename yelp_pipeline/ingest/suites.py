"""Which expectation suites a batch must meet."""

from pathlib import Path
from typing import Any

from yelp_pipeline.core import sql
from yelp_pipeline.core.errors import PipelineError
from yelp_pipeline.core.files import bundled
from yelp_pipeline.ingest.errors import Refused
from yelp_pipeline.ingest.tables import METADATA_COLUMNS, TABLES
from yelp_pipeline.settings import Settings
from yelp_pipeline.validation.results import DATA_DOCS_FILE, NOT_RUN, CheckResult

SHOWN_FAILURES = 5
MIN_EARLIER_REVIEWS = 100
# Kullback-Leibler divergence. Moving a sixth of the reviews from 5 stars to 1 gives about this.
STAR_SHIFT = 0.1
# By chance alone, the divergence of n reviews exceeds STAR_NOISE / n once in 2,000 batches.
STAR_NOISE = 10
VOLUME_FACTOR = 4
VOLUME_SLACK = 20


def check_batch(
    connection: sql.Connection, settings: Settings, batch_id: int, folder: Path
) -> list[CheckResult]:
    """Validate the rows that the batch added or changed, and refuse it if a check fails."""
    from yelp_pipeline.validation.checks import validate

    own, suites = own_suites(settings), {}
    for table in TABLES:
        connection.execute(f"""CREATE TEMP VIEW {table} AS
            SELECT * EXCLUDE ({", ".join(METADATA_COLUMNS)})
            FROM warehouse.{table} WHERE batch_id = {batch_id}""")
        if connection.execute(f"SELECT 1 FROM {table} LIMIT 1").fetchall():
            suites[table] = [bundled("expectations") / f"{table}.json", *own[table]]
    parameters = drift_parameters(connection, batch_id)
    if parameters:
        suites["reviews"].append(bundled("expectations") / "drift" / "reviews.json")
    checks = validate(connection, suites, folder, parameters)
    if failed := [check for check in checks if check.blocks]:
        causes = [check for check in failed if check.observed != NOT_RUN] or failed
        listed = "".join(f"  {check}\n" for check in causes[:SHOWN_FAILURES])
        raise Refused(
            f"The batch is refused because checks failed:\n{listed}",
            f"Correct the data or the suite. All results are in {folder / DATA_DOCS_FILE}.",
        )
    return checks


def own_suites(settings: Settings) -> dict[str, list[Path]]:
    """The user's suites, each named `TABLE.json` or `TABLE.anything.json`."""
    folder = settings.ingest.suites or settings.paths.root / "expectations"
    if settings.ingest.suites and not folder.is_dir():
        raise PipelineError(
            f"There is no folder at {folder}.", "Correct the setting ingest.suites."
        )
    found: dict[str, list[Path]] = {table: [] for table in TABLES}
    for path in sorted(folder.glob("[!.]*.json")):
        table = path.name.partition(".")[0]
        if table not in found:
            raise PipelineError(
                f"The suite {path} is named for no table.",
                f"Name it TABLE.json or TABLE.anything.json, for one of {', '.join(TABLES)}.",
            )
        found[table].append(path)
    return found


def drift_parameters(connection: sql.Connection, batch_id: int) -> dict[str, Any]:
    """What the batch's reviews are compared with. Empty if it has none, or few came before it."""
    counts = connection.execute(f"""
        SELECT stars, countif(batch_id = {batch_id}), countif(batch_id < {batch_id})
        FROM warehouse.reviews GROUP BY stars""").fetchall()
    delivered, earlier = sum(row[1] for row in counts), {row[0]: row[2] for row in counts}
    if not delivered or sum(earlier.values()) < MIN_EARLIER_REVIEWS:
        return {}
    # Add-one smoothing, so that an unseen rating does not make the divergence infinite.
    weights = [earlier.get(stars, 0) + 1 for stars in range(1, 6)]
    [(usual,)] = connection.execute(sql.script(__file__, "volume"), {"batch": batch_id}).fetchall()
    return {
        "fewest_reviews": int(usual / VOLUME_FACTOR),
        "most_reviews": int(usual * VOLUME_FACTOR) + VOLUME_SLACK,
        "earlier_stars": {
            "values": [1, 2, 3, 4, 5],
            "weights": [w / sum(weights) for w in weights],
        },
        "star_shift": STAR_SHIFT + STAR_NOISE / delivered,
    }

"""The last look at a release before it may go live."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

import pandas as pd

from yelp_pipeline.core import sql
from yelp_pipeline.core.errors import AuditFailed
from yelp_pipeline.core.files import bundled
from yelp_pipeline.release.reader import Release
from yelp_pipeline.settings import Settings
from yelp_pipeline.snapshot.tables import Snapshot
from yelp_pipeline.validation.checks import validate


def audit(
    draft: Release, live: Release | None, settings: Settings, report: Path, accept: bool = False
) -> dict[str, Any]:
    """The checks and the figures behind them. A failed check raises.

    `accept` allows a great change from the live release, but never a faulty list.
    """
    connection = Snapshot(draft.lookup("snapshot")).connect()
    sql.add_view(connection, "drafted", draft.parquet("recommendations"))
    sql.add_view(connection, "expected_lists", draft.lookup("expected_lists.parquet"))
    connection.execute("SET VARIABLE excluded = ?::VARCHAR[]", [draft.excluded])
    connection.execute(sql.script(__file__, "audit"))

    figures, tables = shape(connection, "drafted"), ["lists"]
    if draft.closed and not connection.execute("FROM lists LIMIT 1").fetchall():
        # A person has accepted that every restaurant closed, so nobody is owed a list.
        tables = []
    if live and live.manifest["tables"]["recommendations"]["rows"]:
        sql.add_view(connection, "live", live.parquet("recommendations"))
        figures |= changes(connection, figures, shape(connection, "live"))
        connection.register("figures", pd.DataFrame([figures]))
        connection.execute("CREATE TEMP TABLE changes AS FROM figures")
        tables.append("changes")
    suites = {table: bundled("expectations") / "release" / f"{table}.json" for table in tables}
    results = validate(connection, suites, report, settings.audit.model_dump())

    excused = "changes" if accept else None
    if failed := [each for each in results if not each.passed and each.table != excused]:
        fix = f"The live release is untouched. The report is in {report}."
        if all(each.table == "changes" for each in failed):
            fix += " If the change is intended, run with --accept."
        listed = "\n".join(map(str, failed))
        raise AuditFailed(f"Release {draft.id} failed its audit:\n{listed}\n", fix)
    return {"figures": figures, "checks": [asdict(each) for each in results]}


def shape(connection: sql.Connection, view: str) -> dict[str, float]:
    return sql.records(connection, f"FROM shape('{view}')")[0]


def changes(
    connection: sql.Connection, draft: dict[str, float], live: dict[str, float]
) -> dict[str, float]:
    [(churn,)] = connection.sql(sql.script(__file__, "churn")).fetchall()
    return {
        "fallback_rise": draft["fallback_share"] - live["fallback_share"],
        "coverage_ratio": draft["restaurants"] / live["restaurants"],
        "user_ratio": draft["users"] / live["users"],
        "churn": churn,
    }

"""The audit: Great Expectations checks a draft's lists, and compares them with the live ones."""

from pathlib import Path

import pandas as pd

from yelp_pipeline.core import sql
from yelp_pipeline.core.errors import AuditFailed
from yelp_pipeline.core.files import bundled, write_json
from yelp_pipeline.recommend.lists.excluded import FOLDER, add_exclusion_views
from yelp_pipeline.release.manifest import AUDIT_FILE, AuditRecord
from yelp_pipeline.release.reader import Release
from yelp_pipeline.settings import Settings
from yelp_pipeline.snapshot.tables import Snapshot
from yelp_pipeline.validation.checks import validate


def audit(
    draft: Release, live: Release | None, settings: Settings, report: Path, accept: bool = False
) -> AuditRecord:
    """Write the results and their Data Docs to the folder `report`. A failed check raises.

    With `accept`, a great change from the live release is only recorded. A faulty list raises.
    """
    connection = Snapshot(draft.lookup("snapshot")).connect()
    sql.add_view(connection, "drafted", draft.parquet("recommendations"))
    sql.add_view(connection, "expected_lists", draft.lookup("expected_lists.parquet"))
    add_exclusion_views(connection, draft.lookup(FOLDER))
    connection.execute("SET VARIABLE excluded = ?::VARCHAR[]", [draft.excluded])
    connection.execute(sql.script(__file__, "audit"))

    figures, tables = list_figures(connection, "drafted"), ["lists"]
    is_reduced = draft.manifest.closed or draft.manifest.deleted
    if is_reduced and not connection.execute("FROM lists LIMIT 1").fetchall():
        # A person has accepted that every restaurant is gone, so nobody is owed a list.
        tables = []
    if live and live.manifest.tables["recommendations"].rows:
        # Lists of different sizes are compared as far as both go.
        size = min(draft.list_rules.size, live.list_rules.size)
        for name, release in {"live": live, "drafted": draft}.items():
            rows = f"FROM {sql.parquet(release.parquet('recommendations'))} WHERE rank <= {size}"
            connection.execute(f"CREATE OR REPLACE TEMP VIEW {name} AS {rows}")
        is_cut = size < draft.list_rules.size
        figures |= changes(connection, list_figures(connection, "drafted") if is_cut else figures)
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
    write_json(report / AUDIT_FILE, record := AuditRecord(figures=figures, checks=results))
    return record


def list_figures(connection: sql.Connection, view: str) -> dict[str, float]:
    return sql.records(connection, f"FROM list_figures('{view}')")[0]


def changes(connection: sql.Connection, draft: dict[str, float]) -> dict[str, float]:
    live = list_figures(connection, "live")
    [(churn,)] = connection.sql(sql.script(__file__, "churn")).fetchall()
    return {
        "fallback_rise": draft["fallback_share"] - live["fallback_share"],
        "coverage_ratio": draft["restaurants"] / live["restaurants"],
        "user_ratio": draft["users"] / live["users"],
        "churn": churn,
    }

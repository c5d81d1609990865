"""What changed between two releases."""

from typing import Any

from yelp_pipeline.core import sql
from yelp_pipeline.release.reader import Release


def diff(old: Release, new: Release, user_id: str | None = None) -> dict[str, Any]:
    """Inputs, models, row counts and lists. With a user, the lists are that user's alone."""
    connection = sql.connect()
    connection.execute("SET VARIABLE user_id = ?::VARCHAR", [user_id])
    for side, release in {"old": old, "new": new}.items():
        for table in ("recommendations", "restaurants"):
            sql.add_view(connection, f"{side}_{table}", release.parquet(table))
    connection.execute(sql.script(__file__, "diff"))

    before, after = comparable_fields(old), comparable_fields(new)
    return {
        "old": old.id,
        "new": new.id,
        "changed": {
            name: {"old": before.get(name), "new": after.get(name)}
            for name in before | after
            if before.get(name) != after.get(name)
        },
        "lists": sql.records(connection, "FROM list_changes")[0],
        "gained": sql.records(
            connection, "FROM moves WHERE change > 0 ORDER BY change DESC, business_id LIMIT 10"
        ),
        "lost": sql.records(
            connection, "FROM moves WHERE change < 0 ORDER BY change, business_id LIMIT 10"
        ),
    }


def comparable_fields(release: Release) -> dict[str, Any]:
    manifest = release.manifest
    return {
        "as_of": str(manifest.as_of),
        "batches": manifest.batch_ids,
        "code": manifest.inputs.code,
        "blocked": manifest.blocked,
        "closed since it was ranked": manifest.closed,
        "deleted since it was ranked": manifest.deleted,
        **{f"excluded {name}": count for name, count in manifest.excluded_rows if name != "digest"},
        **{f"{name} version": number for name, number in manifest.model_versions.items()},
        **{f"{name} rows": table.rows for name, table in manifest.tables.items()},
        **{
            f"{section}.{name}": value
            for section, values in manifest.settings.items()
            for name, value in values.items()
        },
    }

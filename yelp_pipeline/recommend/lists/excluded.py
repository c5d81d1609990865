"""The rows of its snapshot that a release leaves out, by their numbers.

excluded_users    user. Those who are forgotten.
excluded_reviews  review, user, business. Deleted, of a deleted business, or by a forgotten user.
dismissals        user, business. Only restaurants that the user has not reviewed.
lost_picks        user, business. The friends' picks that rest on an excluded review.

Each is a sorted Parquet file in the release's `lookup/exclusions`, unless it has no rows.
"""

from pathlib import Path

from yelp_pipeline.core import sql

FOLDER = "exclusions"
COLUMNS = {
    "excluded_users": ("user",),
    "excluded_reviews": ("review", "user", "business"),
    "dismissals": ("user", "business"),
    "lost_picks": ("user", "business"),
}


def excluded_rows(folder: Path | None, name: str) -> str:
    """One of the tables, to follow `FROM`."""
    if folder and (path := folder / f"{name}.parquet").exists():
        return sql.parquet(path)
    return f"(SELECT {', '.join(f'0 AS {each}' for each in COLUMNS[name])} WHERE false)"


def add_exclusion_views(connection: sql.Connection, folder: Path | None) -> None:
    for name in COLUMNS:
        connection.execute(
            f"CREATE OR REPLACE TEMP VIEW {name} AS FROM {excluded_rows(folder, name)}"
        )

"""Decides which table a file is for, or that it is one to skip."""

import re
from pathlib import PurePosixPath

from yelp_pipeline.core import sql
from yelp_pipeline.ingest.columns import FIX_NAMES, FileColumns
from yelp_pipeline.ingest.errors import Refused
from yelp_pipeline.ingest.flattened import ATTRIBUTES, squashed
from yelp_pipeline.ingest.readers import HEAD_ROWS
from yelp_pipeline.ingest.tables import BUSINESSES, DELETIONS, REVIEWS, Table, table_for

FIX_FORMAT = (
    "Deliver JSON Lines, a JSON array, CSV with its header in the first line, or Parquet, in "
    'UTF-8. From pandas, write JSON with orient="records".'
)
# Kaggle's release and Yelp's SQL dump move lists into tables of their own.
SIDE_TABLES = (
    {"business_id", "weekday", "hour", "checkins"},
    {"business_id", "name", "value"},
    {"business_id", "category"},
    {"user_id", "friend_id"},
    {"user_id", "year"},
)
BUSINESS_COLUMNS = {"name", "address", "city", "categories", "latitude", "is_open"}


def is_side_table(connection: sql.Connection, columns: FileColumns) -> bool:
    """Whether the file has only parts of businesses or users, in a form that is not read."""
    names = {name for name in columns.names if not re.fullmatch(r"id|column_\d+", name)}
    has_attributes = "attribute" in PurePosixPath(columns.file_name).name.lower() or any(
        squashed(name) in ATTRIBUTES for name in names
    )
    known = BUSINESSES.columns_from(names) & {*BUSINESSES.columns(connection)}
    is_bare = table_for(names) == BUSINESSES and known == {BUSINESSES.key}
    return names in SIDE_TABLES or (has_attributes and is_bare)


def identify(connection: sql.Connection, columns: FileColumns) -> Table:
    name = columns.file_name
    if {"user_id", "business_id"} <= columns.names:
        columns.prefer("review", ["stars", "text", "date"])
        columns.refuse_ambiguous(["stars"], required=["stars"])
        columns.prefer("tip", ["text", "date"])
    elif "review_id" not in columns.names:
        # Here a folder `date=...` is the day of the export, and does not make rows check-ins.
        columns.constants.pop("date", None)
    if table := table_for(columns.names):
        stored = table.columns(connection)
        columns.prefer(table.key.removesuffix("_id"), stored)
        columns.refuse_ambiguous(stored, table.required)
        known = table.columns_from(columns.names) & set(stored)
        if "deleted" in columns.names and table.name in DELETIONS:
            has_only_ids = all(each.endswith("_id") for each in known)
            if table == BUSINESSES and has_only_ids:
                refuse_other_ids(columns)
            return DELETIONS[table.name] if has_only_ids else table
        if len(known) > 1:
            return table
    if {"user_id", "deleted"} <= columns.names:
        raise Refused(
            f"{name} deletes rows that have no review_id, or users. Only reviews and businesses "
            "can be deleted by a file.",
            "Give each review's review_id. To remove users, run `yelp-pipeline forget USER_ID...`.",
        )
    if not columns.reader.fields:
        raise Refused(f"{name} does not have one JSON object on each line.", FIX_FORMAT)
    found = ", ".join(map(repr, sorted({field.lower() for field in columns.reader.fields})))[:300]
    raise Refused(
        f"The columns of {name} fit no Yelp table: {found}. Reviews need review_id, or else "
        "user_id, business_id, stars and date. Users need user_id and businesses business_id, "
        "each with at least one more column.",
        f"{FIX_NAMES} {FIX_FORMAT}",
    )


def refuse_other_ids(columns: FileColumns) -> None:
    """Beside another id, the flag may be meant for a review, and would delete its business."""
    if others := [each for each in columns.names - {"business_id"} if re.search("(^|_)id$", each)]:
        raise Refused(
            f"{columns.file_name} has {min(others)} beside business_id, so it is not clear what "
            "it deletes.",
            f"Name a review's id review_id, or drop the column to delete businesses. {FIX_NAMES}",
        )


def refuse_business_stars(connection: sql.Connection, columns: FileColumns, table: Table) -> None:
    """Refuse reviews that were joined with their businesses, and kept the businesses' stars."""
    if table != REVIEWS or not columns.names & BUSINESS_COLUMNS:
        return
    head = f"FROM ({columns.rows(['stars'])}) LIMIT {HEAD_ROWS}"
    halves = f"SELECT bool_or(as_number(stars) % 1 = 0.5) FROM ({head})"
    if connection.execute(halves).fetchall()[0][0]:
        raise Refused(
            f"{columns.file_name} has half stars beside a business's columns, so stars is the "
            "business's average and not the review's.",
            f"Export the review's own stars. {FIX_NAMES}",
        )

"""Review texts in immutable segments, which successive snapshots share as hard links.

A segment is a Parquet file of `text_id`, `fingerprint`, `user_id` and `text`. A review whose
fingerprint is in a segment of the earlier snapshot is not read again. Small segments are merged as
in a log-structured merge tree, so their number grows with the data and not with the deliveries.
"""

from pathlib import Path

from yelp_pipeline.core import progress, sql
from yelp_pipeline.core.files import digest, share

FOLDER = "texts"
MAX_TEXTS = 250_000
# A segment is merged with the new texts unless it has more than this many times their number.
GROWTH = 2
# Edits and undos leave unused texts. A segment with less than this share in use is rewritten.
MIN_USED_SHARE = 0.5
# Fetching one text unpacks its whole row group.
TEXTS_PER_GROUP = 8192


def segment_files(snapshot: Path) -> list[Path]:
    """In order of `text_id`. A snapshot has at least one, unless it has `texts.parquet` instead."""
    return sorted((snapshot / FOLDER).glob("*.parquet"))


def write_segments(connection: sql.Connection, folder: Path, earlier: Path | None) -> None:
    """Store the texts of `wanted_texts (review, stored_at, fingerprint)` in the snapshot's folder.

    It creates the table `text_ids (review, text_id)`. `earlier` is the folder of any snapshot.
    """
    (folder / FOLDER).mkdir()
    connection.execute("CREATE TEMP TABLE text_ids (review INTEGER, text_id INTEGER)")
    files, next_id = segment_files(earlier) if earlier else [], 0
    if files:
        connection.execute(f"""INSERT INTO text_ids SELECT review, text_id
            FROM wanted_texts JOIN {sql.parquet(*files)} USING (fingerprint)""")
        for path in _segments_to_keep(connection, files):
            share(path, folder / FOLDER / path.name)
            next_id = id_range(path).stop

    connection.execute(f"""CREATE TEMP TABLE new_texts AS
        SELECT *, ({next_id} - 1 + row_number() OVER (ORDER BY stored_at))::INTEGER AS text_id
        FROM wanted_texts ANTI JOIN text_ids USING (review) ORDER BY text_id""")
    insert = "INSERT INTO text_ids SELECT review, text_id FROM new_texts"
    [(count,)] = connection.execute(insert).fetchall()
    stop = next_id + count
    for start in progress.track(range(next_id, max(stop, 1), MAX_TEXTS), "Storing the texts"):
        _write_segment(connection, range(start, min(start + MAX_TEXTS, stop)), folder / FOLDER)


def _segments_to_keep(connection: sql.Connection, files: list[Path]) -> list[Path]:
    """Choose the segments to share, and delete the others' rows from `text_ids`."""

    def rows_of(path: Path) -> str:
        return f"FROM text_ids WHERE {_within(id_range(path))}"

    def count(rows: str) -> int:
        return connection.execute(f"SELECT count(*) {rows}").fetchall()[0][0]

    used = {path: count(rows_of(path)) for path in files}
    kept = [path for path in files if used[path] >= max(MIN_USED_SHARE * len(id_range(path)), 1)]
    new = count("FROM wanted_texts") - sum(used[path] for path in kept)
    for path in sorted(kept, key=used.__getitem__):
        if used[path] <= GROWTH * new and used[path] + new <= MAX_TEXTS:
            kept.remove(path)
            new += used[path]
    for path in set(files) - set(kept):
        connection.execute(f"DELETE {rows_of(path)}")
    return kept


def _write_segment(connection: sql.Connection, ids: range, folder: Path) -> None:
    """Its name holds its ids and a digest of its content, so one name always means one content."""
    rows = f"(FROM new_texts WHERE {_within(ids)})"
    summary = f"SELECT min(stored_at), max(stored_at), sum(hash(text_id, fingerprint)) FROM {rows}"
    [(first, last, content)] = connection.execute(summary).fetchall()
    query = f"""SELECT text_id, stored.fingerprint, user_id, nullif(text, '') AS text
        FROM warehouse.reviews AS stored JOIN {rows} ON stored.rowid = stored_at
        WHERE stored.rowid BETWEEN {first or 0} AND {last or 0}"""
    name = f"{ids.start:010}-{ids.stop:010}-{digest(content)}.parquet"
    sql.write_parquet(connection, query, folder / name, TEXTS_PER_GROUP)


def id_range(segment: Path) -> range:
    return range(*map(int, segment.name.split("-")[:2]))


def _within(ids: range) -> str:
    return f"text_id >= {ids.start} AND text_id < {ids.stop}"

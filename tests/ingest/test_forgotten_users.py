import csv
import gzip
import io
import json
import tarfile
import zipfile

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.traces import decoded, files_with
from yelp_pipeline.core import sql
from yelp_pipeline.core.erasure_log import ErasureLog
from yelp_pipeline.core.forgotten import Forgotten
from yelp_pipeline.core.home import Home
from yelp_pipeline.ingest.errors import Refused
from yelp_pipeline.ingest.forgotten_files import FileEraser
from yelp_pipeline.ingest.forgotten_rows import RowEraser
from yelp_pipeline.ingest.inbox import take_inbox
from yelp_pipeline.settings import Settings

USER, WORD = "-Gone_for-good", "xyzzyplugh"
ROW = {"business_id": "b1", "stars": 4, "date": "2020-01-01"}
THEIRS = {"review_id": "r-gone", "user_id": USER, **ROW, "text": f'a "{WORD}",\n{{so}} good'}
OTHERS = [{"review_id": f"r{n}", "user_id": f"ann{n}", **ROW, "text": "fine,\nok"} for n in (1, 2)]
REVIEWS = [OTHERS[0], THEIRS, OTHERS[1], THEIRS]


def lines(rows):
    return "".join(f"{json.dumps(row)}\n" for row in rows).encode()


def as_csv(rows, **dialect):
    writer = csv.DictWriter(buffer := io.StringIO(), list(ROW | THEIRS), **dialect)
    writer.writeheader()
    writer.writerows(rows)
    return buffer.getvalue().encode()


def as_parquet(rows):
    pq.write_table(pa.Table.from_pylist(rows), buffer := io.BytesIO())
    return buffer.getvalue()


def as_download(rows):
    """A compressed tar in a zip, like Yelp's."""
    with tarfile.open(fileobj=(tar := io.BytesIO()), mode="w:gz") as archive:
        member = tarfile.TarInfo("review.json")
        member.size = len(lines(rows))
        archive.addfile(member, io.BytesIO(lines(rows)))
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("Yelp/dataset.tar", tar.getvalue())
    return buffer.getvalue()


FORMATS = {
    "lines.json": lines,
    "array.json": lambda rows: json.dumps(rows).encode(),
    "indented.json": lambda rows: json.dumps(rows, indent=2).encode(),
    "objects.json": lambda rows: "".join(f"{json.dumps(r, indent=1)}\n" for r in rows).encode(),
    "wrapped.json": lambda rows: lines([{"data": rows}]),
    "wide.json": lambda rows: lines(rows).decode().encode("utf-16"),
    "renamed.json": lambda rows: lines(rows).replace(b"user_id", b"author"),
    "lines.json.gz": lambda rows: gzip.compress(lines(rows)),
    "excel.csv": lambda rows: as_csv(rows, delimiter=";"),
    "spark.csv": lambda rows: as_csv(rows, escapechar="\\", doublequote=False),
    "table.parquet": as_parquet,
    "download.zip": as_download,
    "passed-over.txt": lines,
}


@pytest.mark.parametrize("name", FORMATS)
def test_a_kept_file_becomes_what_it_would_have_been_without_their_rows(name, tmp_path):
    home = Home(tmp_path / "home")
    eraser = FileEraser(RowEraser(Forgotten.record(home, [USER]), {}), home)
    (path := tmp_path / name).write_bytes(FORMATS[name](REVIEWS))
    (expected := tmp_path / f"expected-{name}").write_bytes(FORMATS[name](OTHERS))
    untouched = expected.stat().st_ino

    assert WORD in decoded(path)
    assert eraser.erase([path, expected]) == []
    assert decoded(path) == decoded(expected)
    assert expected.stat().st_ino == untouched


@pytest.mark.parametrize(
    ("row", "kept"),
    [
        ({"user_id": "ann", "friends": f"bob, {USER}"}, {"user_id": "ann", "friends": "bob"}),
        ({"userId": "ann", "friends": [USER, "bob"]}, {"userId": "ann", "friends": ["bob"]}),
        ({"user_id": "ann", "friends": f"['{USER}', 'b']"}, {"user_id": "ann", "friends": "['b']"}),
        ({"user_id": "ann", "useful": "42"}, {"user_id": "ann", "useful": "42"}),
        ({"business_id": "42", "review_count": "42"}, {"business_id": "42", "review_count": "42"}),
        ({"user_id": 42, "name": "Cy"}, None),
        ({"review_id": "r-gone", "text": WORD}, None),
    ],
)
def test_only_their_part_of_a_row_is_removed(row, kept, tmp_path):
    forgotten = Forgotten.record(Home(tmp_path), [USER, "42"]).with_reviews(["r-gone"])

    assert RowEraser(forgotten, {}).value(row) == kept


def test_their_rows_are_dropped_and_counted_and_reach_no_file(tmp_path):
    settings = Settings(home=tmp_path, ingest={"inbox_quiet_seconds": 0, "max_bad_rows": 2})
    home = settings.paths
    Forgotten.record(home, [], Forgotten.record(home, [USER]).with_reviews(["r-gone"]))
    home.inbox.mkdir()
    bad = [THEIRS | {"stars": 9}, {"review_id": "r-gone", "text": WORD}, OTHERS[0] | {"stars": 9}]
    friend = {"user_id": "ann1", "name": "Ann", "friends": f"{USER}, ann2"}
    files = {
        "business.json": lines([{"business_id": "b1", "name": "Cafe", "categories": "Food"}]),
        "review.json": lines(REVIEWS) + lines([THEIRS])[:-9] + b"\n" + lines(bad),
        "user.json": lines([{"user_id": USER, "name": WORD}, friend, friend | {"fans": "many"}]),
        "tip.json": lines([{"user_id": USER, "business_id": "b1", "date": "2020", "text": WORD}]),
    }
    for name, content in files.items():
        (home.inbox / name).write_bytes(content)

    report = take_inbox(settings)

    counts = {file.table: (file.new, file.quarantined, file.forgotten) for file in report.files}
    assert counts == {
        "businesses": (1, 0, 0), "reviews": (2, 1, 5), "users": (1, 1, 1), "tips": (0, 0, 1),
    }  # fmt: skip
    assert "Dropped 5 in review.json" in str(report)
    with sql.connect() as connection:
        connection.execute(f"ATTACH {sql.literal(home.warehouse)} AS w (READ_ONLY); USE w")
        assert connection.sql("SELECT friends FROM users").fetchall() == [(["ann2"],)]
        assert connection.sql("SELECT position FROM quarantine").fetchall() == [(8,), (3,)]
    assert files_with(home.root, USER, WORD) == []

    (home.inbox / "votes.json").write_bytes(lines([{"review_id": "r-gone", "useful": 1}]))
    assert take_inbox(settings).files[0].forgotten == 1

    (home.inbox / "cut.json.gz").write_bytes(gzip.compress(lines(REVIEWS))[:-5])
    with pytest.raises(Refused):
        take_inbox(settings)
    assert ErasureLog.read(home).unreadable_since

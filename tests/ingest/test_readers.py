"""However a file was saved, it gives the same rows or a message that names the cause."""

import csv
import gzip
import io
import json
from datetime import datetime

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from yelp_pipeline.ingest.errors import Refused

TEXT = 'Crème brûlée 🍮, "really";\n\ttwice\\'
ROWS = [
    {"review_id": "-r1", "user_id": "u1", "business_id": "b1", "stars": 5, "useful": 2}
    | {"text": TEXT, "date": "2020-01-02 03:04:05"},
    {"review_id": "007", "user_id": "u2", "business_id": "b1", "stars": 1, "useful": None}
    | {"text": None, "date": "2020-01-03 00:00:00"},
]
LINES = "".join(json.dumps(row) + "\n" for row in ROWS)
TYPED = [row | {"date": datetime.fromisoformat(row["date"])} for row in ROWS]
HEADER = "review_id,user_id,business_id,stars,date,text\n"


def as_csv(rows, **dialect):
    text = io.StringIO()
    writer = csv.DictWriter(text, list(rows[0]), **dialect)
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()


def as_parquet(rows):
    buffer = io.BytesIO()
    pq.write_table(pa.Table.from_pylist(rows), buffer)
    return buffer.getvalue()


def shouted(rows):
    return [{name.upper(): value for name, value in row.items()} for row in rows]


SAVED = {
    "mark.json": "\ufeff" + LINES,
    "crlf.json": LINES.replace("\n", "\r\n"),
    "blank lines.jsonl": "\n" + LINES.replace("\n", "\n  \n\n"),
    "no last newline.ndjson": LINES.rstrip(),
    "CASE.JSON": shouted(ROWS),
    "strings.json": [{k: v and str(v) for k, v in row.items()} for row in ROWS],
    "unescaped.json": [json.dumps(row, ensure_ascii=False) for row in ROWS],
    'it\'s "a" [1] *?/stars=3/é.json': LINES,
    "part.json.001": LINES,
    "zipped.json.gz": gzip.compress(LINES.encode()),
    "array.json": json.dumps(ROWS),
    "marked array.json": "\ufeff\n" + json.dumps(shouted(ROWS), indent=2),
    "plain.csv": as_csv(ROWS, lineterminator="\n"),
    "windows.csv": as_csv(ROWS, lineterminator="\n").replace("\n", "\r\n"),
    "mixed line ends.csv": as_csv(ROWS).replace("\r\n", "\n", 1) + "  \n",
    "excel.csv": "\ufeff" + as_csv(shouted(ROWS), delimiter=";"),
    "quoted.csv": as_csv(ROWS, quoting=csv.QUOTE_ALL) + "\r\n\r\n",
    "tabs.csv.gz": gzip.compress(as_csv(ROWS, delimiter="\t").encode()),
    "spaced header.csv": as_csv([{f" {k} ": v for k, v in row.items()} for row in ROWS]),
    "indexed.csv": as_csv([{"": number} | row for number, row in enumerate(ROWS)]),
    "typed.parquet": as_parquet(shouted(TYPED)),
}


def test_ordinary_variations_give_the_same_rows(site):
    site.deliver(ROWS)
    assert site.rows(f"SELECT {', '.join(ROWS[0])} FROM reviews ORDER BY date") == TYPED
    for name, content in SAVED.items():
        site.write(f"saved/{name}", content)
    report = site.ingest(site.files / "saved")
    counts = {file.name: (file.read, file.unchanged) for file in report.files}
    assert set(counts.values()) == {(2, 2)}, counts
    assert set(report.skipped.values()) == {"seen before"}
    assert len(counts) == len(SAVED) - 3  # those three are the first file's bytes
    assert not report.changed


def test_a_path_is_never_a_pattern(site):
    site.write("it's/g1.json", [site.review(1)])
    site.ingest(site.write("it's/g[1].json", [site.review(2)]))
    assert site.column("SELECT review_id FROM reviews") == ["r2"]


def test_nested_parquet_columns(site):
    row = site.business(1, categories=["Bar, Grill", "Chef's"], attributes={"WiFi": "u'no'"})
    site.ingest(site.write("b.parquet", as_parquet([row])))
    assert site.rows("SELECT categories, attributes FROM businesses") == [
        {"categories": ["Bar, Grill", "Chef's"], "attributes": {"WiFi": "no"}}
    ]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.csv", HEADER + "r1,u1,b1,5,01/02/2020,ok\n", "date is not written as YYYY-MM-DD"),
        ("a.csv", HEADER + "r1,u1,b1,5,01/02/20,ok\n", "date is not written as YYYY-MM-DD"),
        ("a.csv", "business_id;latitude\nb1;40,5\n", "latitude is not a number"),
        ("a.csv", "My reviews, 2020\n" + HEADER, "fit no Yelp table: '2020', 'my reviews'"),
        ("a.csv", "user_id,business_id,stars\nu1,b1,5\n", "the file has no date"),
        ("a.csv", (HEADER + "r1,u1,b1,5,2020-01-01,café\n").encode("cp1252"), "UTF-8"),
        ("a.csv", HEADER.encode("utf-16-le"), "UTF-8"),
        ("a.csv", HEADER, "no rows"),
        ("a.json", json.dumps(ROWS[0], indent=2), "one JSON object on each line"),
        ("a.json", json.dumps(ROWS)[:-20], "cut short"),
        ("a.json", f"[{json.dumps(ROWS[0])},\n", "no closing bracket"),
        ("a.json", f"[{json.dumps(ROWS[0])}, oops, {json.dumps(ROWS[1])}]", "Malformed JSON"),
        ("a.json", LINES + '{"review_id": "x", "text": ' + "[" * 99 + "]" * 99 + "}", "nested"),
        ("a.parquet", as_parquet(ROWS)[:-30], "cut short"),
        ("a.parquet", b"PAR1" + bytes(60) + as_parquet(ROWS)[64:], "cannot be read"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_what_cannot_be_read_is_refused_with_its_cause(site, name, content, cause):
    with pytest.raises(Refused, match=cause) as refusal:
        site.ingest(site.write(name, content))
    assert name in str(refusal.value)
    assert site.state is None


def test_a_line_past_the_limit_is_refused(site):
    with pytest.raises(Refused, match="line of more than 16 MB"):
        site.deliver([site.review(1), site.review(2, text="x" * 40_000_000)])

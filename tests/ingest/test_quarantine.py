import json
from datetime import date, timedelta

import pytest

from yelp_pipeline.ingest.errors import Refused
from yelp_pipeline.ingest.shapes.query import EXCEL

HEADER = "review_id,user_id,business_id,stars,date,text\n"


def test_bad_rows_are_kept_with_line_reason_and_text(site):
    later = str(date.today() + timedelta(days=2))
    bad = {
        '{"review_id": "cut': "the row is empty or not a JSON object in UTF-8",
        "[1, 2]": "the row is empty or not a JSON object in UTF-8",
        json.dumps(site.review(2, review_id="")): "review_id is missing",
        json.dumps(site.review(3, review_id="#NAME?")): f"review_id {EXCEL}",
        json.dumps(site.review(4, user_id=None)): "user_id is missing",
        json.dumps(site.review(5, stars=6)): "stars is outside 1-5",
        json.dumps(site.review(6, stars=4.5)): "stars is not a whole number",
        json.dumps(site.review(7, stars=True)): "stars is not a whole number",
        json.dumps(site.review(8, useful="many")): "useful is not a whole number",
        json.dumps(site.review(9, date="2003-12-31")): "date is before 2004",
        json.dumps(site.review(10, date=later)): "date is after today",
        json.dumps(site.review(11, date="2020-02-30")): "date is not written as YYYY-MM-DD",
    }
    [file] = site.deliver([site.review(0), "", *bad, site.review(1)]).files
    assert (file.read, file.new, file.quarantined) == (14, 2, 12)
    assert site.rows("SELECT file, position, reason, raw FROM quarantine ORDER BY position") == [
        {"file": "0.json", "position": line, "reason": reason, "raw": raw}
        for line, (raw, reason) in enumerate(bad.items(), 3)
    ]
    assert site.column("SELECT review_id FROM reviews ORDER BY ALL") == ["r0", "r1"]


def test_bytes_that_are_not_utf8_survive_in_the_quarantine(site):
    good = json.dumps(site.review(1)).encode()
    site.ingest(site.write("a.json", b'{"text": "caf\xe9"}\n' + good))
    assert site.column("SELECT raw FROM quarantine") == ['{"text": "caf\\xe9"}']


def test_broken_csv_rows_are_counted_and_placed(site):
    rows = (
        'r1,u,b,5,2020-01-01,"two\nlines"\nr2,u,b\nr3,u,b,9,2020-01-01,x\nr4,u,b,1,2020-01-01,y\n'
    )
    [file] = site.ingest(site.write("a.csv", HEADER + rows)).files
    assert (file.read, file.new, file.quarantined) == (4, 2, 2)
    short, stars = site.rows("SELECT position, reason, raw FROM quarantine ORDER BY position")
    assert short == {
        "position": 3,
        "reason": "the row is not CSV in UTF-8: missing columns",
        "raw": "r2,u,b",
    }
    assert (stars["position"], json.loads(stars["raw"])["review_id"]) == (4, "r3")


def test_an_unclosed_quote_cannot_swallow_rows_unnoticed(site):
    rows = [f"r{number},u,b,5,2020-01-01,fine\n" for number in range(50)]
    rows[10] = 'r10,u,b,5,2020-01-01,"never closed\n'
    with pytest.raises(Refused, match="quote"):
        site.ingest(site.write("a.csv", HEADER + "".join(rows)))


def test_a_batch_is_refused_only_past_both_the_count_and_the_share(new_site):
    site = new_site(max_bad_rows=2, max_bad_share=0.1)

    def rows(good, bad):
        return [site.review(n, stars=5 if n < good else 0) for n in range(good + bad)]

    assert site.deliver(rows(good=1, bad=2)).files[0].quarantined == 2
    assert site.deliver(rows(good=27, bad=3)).files[0].quarantined == 3
    before = site.tables(), site.rows("FROM quarantine"), site.state
    with pytest.raises(Refused, match=r"(?s)3 of its 29 rows.*outside 1-5.*at 27: .*r26"):
        site.deliver([site.business(1)], rows(good=26, bad=3))
    assert (site.tables(), site.rows("FROM quarantine"), site.state) == before


def test_a_clean_csv_is_not_blamed_for_the_one_before_it(site):
    site.write("a.csv", HEADER + "r1,u,b,5,2020-01-01,x\nr2,u\n")
    site.write("b.csv", HEADER + "r3,u,b,5,2020-01-01,x\n")
    site.write("c.csv", HEADER + "r4,u,b,5,2020-01-01,x\nr5,u,b,5,2020-01-01,x\nr6\n")
    counts = [(file.read, file.quarantined) for file in site.ingest(site.files).files]
    assert counts == [(2, 1), (1, 0), (3, 1)]
    assert site.column("SELECT file || ' ' || raw FROM quarantine") == ["a.csv r2,u", "c.csv r6"]


def test_a_line_of_unicode_space_is_a_bad_row_like_any_other(site):
    site.deliver(["\xa0", site.review(1), "broken"])
    assert site.column("SELECT raw FROM quarantine ORDER BY position") == ["\xa0", "broken"]


def test_a_count_that_may_be_one_or_a_thousand_is_not_guessed(site):
    counts = ["1.000", "1,000", "12.345", "2.0", "0.000", "1000"]
    site.deliver([site.review(n, useful=text, stars="5.000") for n, text in enumerate(counts)])
    reason = "useful has a separator that may mark thousands or decimals"
    assert site.column("SELECT reason FROM quarantine") == [reason] * 3
    assert site.column("SELECT useful FROM reviews WHERE stars = 5 ORDER BY ALL") == [0, 2, 1000]


def test_the_columns_of_older_releases_are_checked_too(site):
    tip = {"user_id": "u", "business_id": "b", "text": "Soup", "date": "2015-05-06"}
    site.deliver(
        [site.review(n, useful=None, votes={"useful": v}) for n, v in enumerate([None, 2.5])],
        [{"user_id": name, "compliments": {"hot": name}} for name in ("1", "1,000")],
        [tip | {"likes": likes} for likes in (1, "many")],
        [{"business_id": "b", "time": time} for time in ({}, "14:00")],
    )
    assert site.column("SELECT reason FROM quarantine ORDER BY file") == [
        "useful is not a whole number",
        "compliment_hot has a separator that may mark thousands or decimals",
        "compliment_count is not a whole number",
        "the check-ins are not counts by weekday and hour",
    ]

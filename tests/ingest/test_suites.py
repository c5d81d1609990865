import json
import re
from pathlib import Path

import pytest

from yelp_pipeline.core.errors import PipelineError
from yelp_pipeline.ingest.errors import Refused
from yelp_pipeline.validation.results import read_checks


def warnings(report):
    return {check.check for check in report.checks if not check.passed}


def add_suite(site, name, kind, **kwargs):
    path = site.home.root / "expectations" / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(
        json.dumps({"name": "mine", "expectations": [{"type": kind, "kwargs": kwargs}]})
    )


def test_what_real_data_always_has_is_kept_with_a_warning(site):
    report = site.deliver(
        [site.business(1, latitude=None, categories=None, review_count=40)],
        [{"user_id": "u1", "review_count": 1}],
        [site.review(1), site.review(2, user_id="u1"), site.review(3, business_id="x", text=None)],
    )
    assert warnings(report) == {
        "Businesses have coordinates",
        "Businesses have categories",
        "A business's review_count agrees with its stored reviews",
        "A user's review_count is at least their stored reviews",
        "Reviews have a text",
        "Reviewed businesses have a business record",
        "Reviewers have a user record",
        "A user reviews a business once",
    }
    assert "Warning, reviews: 1 of 3 reviews have no text." in report.notes()
    assert "Warning, reviews: 1 of the reviewers have no user record." in report.notes()
    assert not re.search(r"\$|\(found", str(report))
    assert site.column("SELECT count(*) FROM reviews") == [3]
    assert read_checks(report.data_docs.parent) == report.checks


def test_a_shift_in_stars_or_volume_warns(site):
    stars = "Stars are distributed as in earlier batches"
    volume = "The batch has about as many reviews a day as the weeks before it"
    site.deliver([site.review(number) for number in range(280)])
    usual = site.deliver([site.review(n, date="2020-02-03") for n in range(300, 360)])
    assert {stars, volume} <= {check.check for check in usual.checks} - warnings(usual)
    flood = site.deliver([site.review(n, date="2020-02-04", stars=1) for n in range(400, 600)])
    assert {stars, volume} <= warnings(flood)


def test_a_users_suite_can_refuse_a_batch(site):
    kind = "expect_column_value_lengths_to_be_between"
    add_suite(site, "reviews.short.json", kind, column="text", min_value=5)
    site.deliver([site.review(1)])
    with pytest.raises(Refused, match=r"(?s)reviews: text values must .* 1 unexpected of 2.*'r3'"):
        site.deliver([site.review(2), site.review(3, text="Meh")])
    assert site.column("SELECT review_id FROM reviews") == ["r1"]
    assert "Meh" in (site.home.validation / "batch-2" / "index.html").read_text()


@pytest.mark.parametrize("mistake", ["nam = 'x'", "name::INTEGER = 1"])
def test_a_faulty_query_is_blamed_alone_and_without_a_traceback(site, caplog, mistake):
    query = "SELECT * FROM {batch} WHERE " + mistake
    add_suite(site, "businesses.json", "unexpected_rows_expectation", unexpected_rows_query=query)
    with pytest.raises(Refused) as refusal:
        site.deliver([site.business(1)], [site.review(1)])
    [blamed] = [line for line in refusal.value.cause.splitlines() if "(found " in line]
    assert mistake in blamed and re.search("Binder Error|Conversion Error", blamed)
    assert "Traceback" not in caplog.text
    assert site.state is None


def test_a_query_that_fails_after_its_first_rows_is_blamed_too(site):
    late = "range(2000000) WHERE if(range < 1999999, true, error('too late'))"
    query = f"SELECT range FROM {{batch}}, {late}"
    add_suite(site, "businesses.json", "unexpected_rows_expectation", unexpected_rows_query=query)
    with pytest.raises(Refused, match="Invalid Input Error: too late"):
        site.deliver([site.business(1)], [site.review(1)])


def test_a_query_of_whole_tables_leaves_standard_output_to_the_result(site, capsys):
    query = "SELECT * FROM warehouse.reviews WHERE stars > 5"
    add_suite(site, "reviews.json", "unexpected_rows_expectation", unexpected_rows_query=query)
    assert site.deliver([site.review(1)]).changed
    assert not capsys.readouterr().out


def test_a_suite_that_would_never_run_is_an_error(site):
    add_suite(site, "review.json", "expect_column_to_exist", column="text")
    with pytest.raises(PipelineError, match="named for no table"):
        site.deliver([site.review(1)])


def test_the_suite_in_the_manual_works(site):
    manual = (Path(__file__).parents[2] / "docs" / "ingest.md").read_text()
    site.files = site.home.root / "expectations"
    site.write("businesses.states.json", manual.partition("```json")[2].partition("```")[0])
    site.files = site.home.inbox
    with pytest.raises(Refused, match="state values must belong to this set: PA NJ DE"):
        site.ingest(site.write("b.json", [site.business(1, state="AZ")]))

from datetime import date, timedelta

import pytest

from yelp_pipeline.core.errors import PipelineError
from yelp_pipeline.ingest.errors import Refused


def test_generated_and_real_rows_never_mix(site):
    real, generated = site.review(1), site.review(2, synthetic=True)
    for files in [[real, generated]], [[real] * 1500 + [generated]], [[real], [generated]]:
        with pytest.raises(Refused, match="mixed"):
            site.deliver(*files)
    site.deliver([real])
    with pytest.raises(Refused, match="cannot be mixed"):
        site.deliver([generated])


def test_another_release_is_refused_but_a_single_duplicate_is_not(site):
    site.deliver([site.business(number) for number in range(20)])
    renamed = [site.business(number, business_id=f"new{number}") for number in range(10, 40)]
    with pytest.raises(Refused, match=r"10 businesses .* other ids.*Diner 10.*--replace"):
        site.deliver(renamed)
    assert site.deliver(renamed[:1]).changed
    assert site.deliver(renamed, replace=True).files[0].new == 30


def test_a_few_far_dates_are_refused(site):
    usual = [site.review(number) for number in range(200)]
    strays = [site.review(900, date="2023-05-01"), site.review(901, date="2024-05-01")]
    cause = r"2 of the reviews, such as r900.*2023-05-01.*end on 2020-01-28"
    with pytest.raises(Refused, match=cause):
        site.deliver(usual + strays)
    assert site.state is None
    assert site.deliver(usual + strays, accept=True).stray_reviews.count == 2
    assert site.state.newest_review == date(2020, 1, 28)
    assert site.deliver([row | {"useful": 1} for row in usual + strays]).changed
    assert site.deliver([site.review(n, date="2023-05-01") for n in range(200, 250)]).changed
    assert site.state.newest_review == date(2023, 5, 1)


def later(site, days, numbers):
    day = date(2020, 1, 28) + timedelta(days=days)
    return [site.review(number, date=str(day)) for number in numbers]


@pytest.mark.parametrize("stored", [0, 150, 200], ids=["first load", "in a delivery", "alone"])
def test_a_mistyped_date_is_stored_but_does_not_set_the_newest_day(site, stored):
    rows = [site.review(number) for number in range(200)]
    if stored:
        site.deliver(rows[:stored])
    report = site.deliver(rows[stored:] + later(site, 81, [900]))
    assert site.state.newest_review == date(2020, 1, 28)
    assert "Warning, reviews: 1 dated long after the others, such as r900" in str(report)
    assert site.column("SELECT count(*) FROM reviews") == [201]
    assert site.deliver(later(site, 80, range(300, 330))).stray_reviews is None
    assert site.state.newest_review == date(2020, 4, 18)


@pytest.mark.parametrize(("count", "days"), [(3, 0), (100, 120)])
def test_a_delivery_after_a_pause_is_never_refused(site, count, days):
    site.deliver([site.review(number) for number in range(2500)])
    assert site.deliver(later(site, 120, range(3000, 3000 + count))).files[0].new == count
    assert site.state.newest_review == date(2020, 1, 28) + timedelta(days=days)


def test_sparse_dates_are_not_strays(site):
    dates = [f"{year}-{month:02}-01" for year in range(2005, 2015) for month in (1, 4, 7, 10)]
    rows = [site.review(n, date=day) for n, day in enumerate([*dates, "2016-01-01"])]
    assert site.deliver(rows).files[0].new == 41
    assert site.state.newest_review == date(2016, 1, 1)


@pytest.mark.parametrize("missing", ["businesses", "reviews"])
def test_a_replace_that_lacks_businesses_or_reviews_is_refused(site, missing):
    site.deliver([site.business(1)], [site.review(1)])
    before, rows = site.tables(), [site.review(2) if missing == "businesses" else site.business(2)]
    with pytest.raises(Refused, match=f"has no {missing}.*without replacing"):
        site.deliver(rows, replace=True)
    assert site.tables() == before
    assert site.deliver(rows, replace=True, accept=True).changed


def test_two_releases_in_one_delivery_are_refused_as_that(site):
    businesses = [site.business(number) for number in range(1000)]
    renamed = [site.business(number, business_id=f"new{number}") for number in range(50)]
    with pytest.raises(Refused, match=r"50 businesses of 0.json come again .* two releases"):
        site.deliver(businesses, renamed)
    reviews = [site.review(number, business_id=f"new{number}") for number in range(1000)]
    with pytest.raises(Refused, match=r"None of the 1,000 reviewed .* two releases"):
        site.deliver(businesses, reviews)


def test_a_refresh_names_two_releases_that_were_too_small_to_tell_apart(make_snapshot):
    with pytest.raises(PipelineError, match="may be of two releases"):
        make_snapshot([{"business_id": "new"}], [{"user_id": "u", "business_id": "old"}])

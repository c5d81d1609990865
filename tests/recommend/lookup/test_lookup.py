from datetime import datetime

import pytest

from yelp_pipeline.core.errors import PipelineError
from yelp_pipeline.recommend.lookup import Lookup, user_list, visitor_list
from yelp_pipeline.recommend.lookup.query import Query

THAI = {"categories": ["Restaurants", "Thai"]}


def ids(prefix, *numbers):
    return [f"{prefix}{number:02}" for number in numbers]


def listed(rows):
    assert [row["rank"] for row in rows] == list(range(1, len(rows) + 1))
    return [row["business_id"] for row in rows]


@pytest.fixture(scope="module")
def built(build, make_snapshot, town):
    large, large_reviews = town("a", 40, **dict.fromkeys(ids("a", *range(0, 40, 3)), THAI))
    small, small_reviews = town("b", 30, latitude=30, b29={"city": "St. Ödön"})
    reviews = [{"user_id": "ann", "business_id": "a03", "stars": 2}]
    reviews += [{"user_id": "ann", "business_id": "b00", "stars": 2, "date": "2010-01-01"}]
    everything = large + small, large_reviews + small_reviews + reviews
    snapshot = make_snapshot(*everything, users=[{"user_id": "silent"}])
    return build(snapshot, {"ann": ids("a", *range(39, 19, -1))})


@pytest.fixture
def release(built):
    return built.release()


@pytest.mark.parametrize("blocked", [[], ["a38"], ids("a", *range(30, 40))])
def test_without_filters_it_is_the_published_list(built, blocked):
    published = built.view("recommendations", blocked).query("user_id == 'ann'")
    rows = user_list(built.release(blocked), "ann")
    for name in ("business_id", "reason", "source", "predicted_stars"):
        assert [row[name] for row in rows] == list(published[name])


def test_a_category_draws_on_the_spares_and_then_the_popular_list(built):
    rows = user_list(built.release(blocked=["a36", "a06"]), "ann", category=" thai")
    assert listed(rows) == ids("a", 39, 33, 30, 27, 0, 9, 12, 15, 18, 21)
    assert [row["source"] for row in rows] == ["personal"] * 4 + ["popular"] * 6


def test_a_distance_is_from_the_users_places_unless_a_position_is_given(release):
    assert listed(user_list(release, "ann", within_km=1.5)) == ["a02", "a04", "b01"]
    rows = user_list(release, "ann", within_km=2.5, position=(40 + 25 / 111.195, -100))
    assert listed(rows) == ids("a", 27, 26, 25, 23, 24)
    assert [row["distance_km"] for row in rows] == [2, 1, 0, 2, 1]


def test_a_user_elsewhere_gets_that_metro_without_what_they_reviewed(release):
    assert listed(user_list(release, "ann", city="b")) == ids("b", *range(1, 11))
    assert listed(user_list(release, "silent", city="b")) == ids("b", *range(10))


def test_a_visitor_is_placed_by_position_or_city(built):
    release, expected = built.release(blocked=["b01"]), ids("b", 0, *range(2, 11))
    assert listed(visitor_list(release, position=(30.5, -100.2))) == expected
    assert listed(visitor_list(release, city="st odon, zz")) == expected
    assert listed(visitor_list(release, city="St. Ödön", within_km=1.5)) == ["b28", "b29"]
    assert visitor_list(release, city="B", category="Thai") == []
    assert listed(user_list(release, "signed-up-today", city="b")) == expected


@pytest.mark.parametrize(
    ("user_id", "options", "message"),
    [
        ("x' OR true --", {}, "does not know the user"),
        ("silent", {}, "No review, tip or friend"),
        ("ann", {"category": "Tai'"}, "closest are: Thai"),
        ("ann", {"within_km": float("nan")}, "`within_km`: Input should be"),
        ("ann", {"city": "O'Nowhere\0"}, "largest metros are: A, ZZ; B, ZZ"),
        ("ann", {"position": (-100, 40)}, "not a position"),
        ("ann", {"position": (40, 100)}, "km away, in A, ZZ"),
        ("ann", {"position": (40, -100), "city": "A"}, "Give one of them"),
        ("ann", {"like": "a01"}, "cannot rank from these likes"),
    ],
)
def test_a_bad_question_gets_its_cause(release, user_id, options, message):
    with pytest.raises(PipelineError, match=message):
        user_list(release, user_id, **options)


def test_a_source_without_coordinates_is_served_by_city(build, make_snapshot, town):
    businesses, reviews = town("a", 3)
    businesses = [row | {"latitude": None, "longitude": None} for row in businesses]
    reviews.append({"user_id": "ann", "business_id": "a00"})
    release = build(make_snapshot(businesses, reviews), {}).release()
    assert listed(visitor_list(release, city="A")) == ids("a", 0, 1, 2)
    with pytest.raises(PipelineError, match="coordinates"):
        visitor_list(release, position=(40, -100))
    with pytest.raises(PipelineError, match="coordinates"):
        user_list(release, "ann", within_km=5)


def test_hours_run_past_midnight_and_what_is_unknown_does_not_pass(build, make_snapshot, town):
    def row(price, **hours):
        attributes = {"RestaurantsPriceRange2": price}
        return {"hours": list(hours.items()), "attributes": list(attributes.items())}

    businesses, reviews = town(
        "a",
        5,
        a00=row("1", Friday="18:00-02:00", Saturday="12:00-15:00"),
        a01=row("2", Sunday="22:00-01:30"),
        a02=row("3", Friday="00:00-00:00"),
        a03=row("None", Friday="11:00-00:00", Monday="late"),
    )
    lookup = Lookup(build(make_snapshot(businesses, reviews), {}).release())

    def passing(**options):
        return listed(lookup.answer(Query.parse(city="A", **options))["recommendations"])

    for moment, expected in {
        "Friday 0:00": [2],
        "fri 18:00": [0, 2, 3],
        datetime(2021, 6, 4, 23, 59): [0, 2, 3],
        "2021-06-05T01:59": [0],
        "Saturday 02:00": [],
        "Monday 01:00": [1],
        "Sunday 01:00": [],
    }.items():
        assert passing(open_at=moment) == ids("a", *expected), moment
    assert passing(max_price=2) == ids("a", 0, 1)
    assert passing(max_price=4, exclude=["a01", "gone"]) == ids("a", 0, 2)
    for moment in "2021-06-04", "2021-06-04T12:00Z", "19:30", "Friday 24:00", "Frisbee 12:00":
        with pytest.raises(PipelineError, match="not a local time"):
            passing(open_at=moment)

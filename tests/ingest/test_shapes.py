"""Each release's way of writing a value arrives as the same typed value."""

import os
from datetime import datetime
from pathlib import Path

import pytest

PARKING = "{'garage': False, 'lot': True}"
BUSINESS = {
    "name": "Noodle Loft",
    "address": "12 Elm St, Ste 3",
    "postal_code": "19001",
    "is_open": False,
    "categories": ["Restaurants", "Chef's Table"],
    "attributes": {
        "BusinessParking": PARKING,
        "GoodForKids": "True",
        "RestaurantsPriceRange2": "2",
        "WiFi": "free",
    },
    "hours": {"Friday": "08:00-22:30"},
}
SINCE_2017 = {"address": "12 Elm St, Ste 3", "postal_code": "19001", "is_open": 0}
BUSINESSES = {
    "2014": {
        "full_address": "12 Elm St\nSte 3\nAshford, PA 19001",
        "open": False,
        "categories": ["Restaurants", "Chef's Table"],
        "attributes": {
            "Wi-Fi": "free",
            "Good For Kids": True,
            "Good for Kids": True,
            "Price Range": 2,
            "Parking": {"garage": False, "lot": True},
        },
        "hours": {"Friday": {"close": "22:30", "open": "08:00"}},
    },
    "2017": SINCE_2017
    | {
        "categories": ["Restaurants", "Chef's Table"],
        "attributes": [
            "WiFi: free",
            "GoodForKids: True",
            "RestaurantsPriceRange2: 2",
            f"BusinessParking: {PARKING}",
        ],
        "hours": ["Friday 8:0-22:30"],
    },
    "2018": SINCE_2017
    | {
        "categories": ["Restaurants", "Chef's Table"],
        "attributes": {
            "WiFi": "free",
            "GoodForKids": True,
            "RestaurantsPriceRange2": 2,
            "BusinessParking": {"garage": False, "lot": True},
        },
        "hours": {"Friday": "8:00-22:30"},
    },
    "2022": SINCE_2017
    | {
        "categories": "Restaurants, Chef's Table",
        "attributes": BUSINESS["attributes"] | {"WiFi": "u'free'", "Caters": "None"},
        "hours": {"Friday": "8:0-22:30"},
    },
}
# A CSV export from pandas has lists and objects as Python prints them.
BUSINESSES |= {
    f"{release} printed": {k: str(v) for k, v in row.items()} for release, row in BUSINESSES.items()
}


def test_businesses_of_every_release(site):
    site.deliver([{"business_id": k, "name": "Noodle Loft"} | v for k, v in BUSINESSES.items()])
    stored = site.rows(f"SELECT business_id, {', '.join(BUSINESS)} FROM businesses")
    assert {row.pop("business_id"): row for row in stored} == dict.fromkeys(BUSINESSES, BUSINESS)


def test_absent_values_and_impossible_coordinates_are_null(site):
    site.deliver(
        [
            site.business(1, latitude=0, longitude=0, categories=None, attributes={}, hours=None),
            site.business(2, latitude=133.5, categories="", is_open=None),
        ],
        [site.review(1, text=None), site.review(2, text=float("nan"), useful=float("nan"))],
    )
    empty = "latitude, longitude, categories, attributes, hours, review_count"
    assert {v for row in site.rows(f"SELECT {empty} FROM businesses") for v in row.values()} == {
        None
    }
    assert site.column("SELECT is_open FROM businesses ORDER BY business_id") == [True, None]
    assert site.rows("SELECT useful, funny, text FROM reviews ORDER BY review_id") == [
        {"useful": 0, "funny": None, "text": None},
        {"useful": None, "funny": None, "text": None},
    ]


def test_reviews_of_every_release(site):
    old = site.review(1, date="2012-03-04", votes={"funny": 1, "useful": 2, "cool": 3}, stars=4)
    del old["useful"]
    new = site.review(2, date="2012-03-04 05:06:07", useful=2, funny=1, cool=3, stars=4.0)
    site.deliver([old], [new, new | {"review_id": "r3", "date": 1330837567000}])
    same = {"stars": 4, "useful": 2, "funny": 1, "cool": 3}
    assert site.rows("SELECT stars, useful, funny, cool, date FROM reviews ORDER BY review_id") == [
        same | {"date": datetime(2012, 3, 4)},
        same | {"date": datetime(2012, 3, 4, 5, 6, 7)},
        same | {"date": datetime(2012, 3, 4, 5, 6, 7)},
    ]


def test_a_twelve_hour_clock(site):
    times = "2020-01-02 3:04 PM", "2020-01-02 03:04:05 pm", "2020-01-02 12:04:05 AM"
    site.deliver([site.review(number, date=time) for number, time in enumerate(times)])
    assert site.column("SELECT hour(date) FROM reviews ORDER BY review_id") == [15, 15, 0]


def test_a_name_that_was_escaped_twice_is_read_as_meant(site):
    names = {r'Caf\u00e9 "Ol\u00e9"': 'Café "Olé"', r"Down\up": r"Down\up", r"A\n B": r"A\n B"}
    site.deliver([site.business(number, name=name) for number, name in enumerate(names)])
    assert site.column("SELECT name FROM businesses ORDER BY business_id") == list(names.values())


def test_users_of_every_release(site):
    friends = ["A" * 22, "-" + "b" * 21]
    flat = {"useful": 7, "compliment_hot": 4, "yelping_since": "2010-06-01"}
    site.deliver(
        [
            {
                "user_id": "2014",
                "yelping_since": "2010-06",
                "votes": {"useful": 7},
                "compliments": {"hot": 4},
                "elite": [2019, 2020, 2021],
                "friends": friends,
            },
            flat | {"user_id": "2017", "elite": ["2019", "2020", "2021"], "friends": friends},
            flat | {"user_id": "2022", "elite": "2019,20,20,2021", "friends": ", ".join(friends)},
            flat | {"user_id": "typed", "elite": "2021, 2019, 2020", "friends": ",".join(friends)},
            {"user_id": "none 2017", "elite": ["None"], "friends": ["None"]},
            {"user_id": "none 2022", "elite": "", "friends": "None"},
        ]
    )
    full = {
        "yelping_since": datetime(2010, 6, 1),
        "useful": 7,
        "compliment_hot": 4,
        "compliment_cute": None,
        "elite": [2019, 2020, 2021],
        "friends": friends,
    }
    stored = {
        row.pop("id"): row
        for row in site.rows(f"SELECT user_id AS id, {', '.join(full)} FROM users")
    }
    assert stored == dict.fromkeys(["2014", "2017", "2022", "typed"], full) | dict.fromkeys(
        ["none 2017", "none 2022"], dict.fromkeys(full)
    )


def test_tips_merge_by_content_across_releases(site):
    tip = {"user_id": "u1", "business_id": "b1", "text": "Try the soup", "date": "2015-05-06"}
    site.deliver([tip | {"likes": 1}])
    assert site.column("SELECT compliment_count FROM tips") == [1]
    [file] = site.deliver([tip | {"compliment_count": 2}, tip | {"text": "Cash only"}]).files
    assert (file.new, file.updated) == (1, 1)
    assert site.column("SELECT compliment_count FROM tips ORDER BY text") == [None, 2]


def test_checkins_of_every_release(site):
    site.deliver(
        [{"business_id": "2013", "checkin_info": {"14-5": 3, "9-0": 12}}],
        [{"business_id": "2017", "time": ["Sun-9:12", "Fri-14:3"]}],
        [{"business_id": "2018", "time": {"Sunday": {"9:00": 12}, "Friday": {"14:00": 3}}}],
        [{"business_id": "2022", "date": "2019-02-03 04:05:06, 2018-01-02 03:04:05"}],
    )
    weekly = [
        {"weekday": "Fri", "hour": 14, "checkins": 3},
        {"weekday": "Sun", "hour": 9, "checkins": 12},
    ]
    moments = [datetime(2018, 1, 2, 3, 4, 5), datetime(2019, 2, 3, 4, 5, 6)]
    assert site.rows("SELECT date, weekly FROM checkins ORDER BY business_id") == [
        *[{"date": None, "weekly": weekly}] * 3,
        {"date": moments, "weekly": None},
    ]


def test_fields_that_first_appear_late(site):
    rows = [site.review(number) for number in range(3000)]
    site.deliver(rows)
    rows[-1] |= {"Funny": 9, "mood": {"deep": [1, {"er": None}]}}
    [file] = site.deliver(rows).files
    assert (file.updated, file.unchanged) == (1, 2999)
    assert site.column("SELECT review_id FROM reviews WHERE funny = 9") == ["r2999"]


@pytest.mark.skipif("YELP_DATA" not in os.environ, reason="YELP_DATA names no folder of real data")
def test_published_files_lose_no_row(new_site):
    shapes = Path(os.environ["YELP_DATA"]) / "shapes"
    exports = {"review_tab_separated.csv": 1001, "tip.json": 680, "yelp_review.csv": 99}
    for source in [*shapes.glob("2*"), *(shapes / "exports" / name for name in exports)]:
        site = new_site()
        report = site.ingest(source)
        assert not report.skipped
        for file in report.files:
            rows = exports.get(file.name) or len((source / file.name).read_bytes().splitlines())
            assert (file.read, file.quarantined) == (rows, 0)
            assert site.column(f"SELECT count(*) FROM {file.table}") == [rows]

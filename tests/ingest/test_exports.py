"""Files as other programs write them give the right rows, or a refusal that names the cause."""

import gzip
import json

import pytest

from tests.ingest.test_readers import as_csv, as_parquet
from tests.ingest.test_sources import tar_of, zip_of
from yelp_pipeline.ingest.errors import Refused

BUSINESS = {"business_id": "b1", "name": "Pie Hut", "state": "NJ", "postal_code": "08002"}
LINE = json.dumps(BUSINESS) + "\n"
CSV = as_csv([BUSINESS], lineterminator="\n")
REVIEW = "user_id,business_id,date"
VISIT = "u1,b1,2020-01-02"


def in_each_format(name, row):
    return {
        f"{name}.csv": as_csv([row]),
        f"{name}.json": json.dumps(row),
        f"{name}.parquet": as_parquet([row]),
    }


def assert_same_rows(site, official, files):
    """Each file is loaded after the official row, whose every value it must repeat."""
    site.write("saved/0.json", [official])
    for name, content in files.items():
        site.write(f"saved/{name}", content)
    report = site.ingest(site.files / "saved")
    assert not report.skipped
    for file in report.files[1:]:
        assert (file.read, file.unchanged, file.unknown_columns) == (1, 1, []), file


def test_containers_encodings_and_spellings(site):
    stateless = {name: value for name, value in BUSINESS.items() if name != "state"}
    files = {
        "a.parquet.gz": as_parquet([BUSINESS]),
        "b.parquet.gzip": as_parquet([dict(reversed(BUSINESS.items()))]),
        "bytes.parquet": as_parquet([{k: v.encode() for k, v in BUSINESS.items()}]),
        "yelp_dataset": tar_of({"a.json": f" {LINE}".encode()}, "w"),
        "nested.zip": zip_of({"yelp_dataset": tar_of({"a.json": f"  {LINE}".encode()})}),
        "business.gz": gzip.compress(f"{LINE}\n".encode()),
        "unpacked.json.gz": f"{LINE}\n\n",
        "wide.json": LINE.encode("utf-16"),
        "wide.csv": CSV.encode("utf-16"),
        "joined.csv": f"\ufeff{CSV}\ufeff" + CSV.partition("\n")[0] + "\n",
        "late header.csv": f"\n{CSV}",
        "headings.csv": CSV.replace("business_id", "Business ID").replace("_code", "Code"),
        "parts.zip": zip_of({"date=2020-01-02/state=NJ/a.csv": as_csv([stateless])}),
        **in_each_format("float", BUSINESS | {"postal_code": 8002.0}),
        **in_each_format("kaggle", BUSINESS | {"name": '"Pie Hut"', "address": '""'}),
    }
    assert_same_rows(site, BUSINESS, files)


def test_partitions_are_columns_and_make_the_same_bytes_new(site):
    for folder in "is_open=1/city=New%20Hope", "is_open=0/city=__HIVE_DEFAULT_PARTITION__":
        source = site.write(f"{folder[8]}/{folder}/a.json", LINE).parents[2]
        site.ingest(source)
        expected = (True, "New Hope") if "Hope" in folder else (False, None)
        assert site.column("SELECT (is_open, city) FROM businesses") == [expected]


def test_flattened_columns(site):
    official = BUSINESS | {
        "attributes": {"WiFi": "u'free'", "GoodForKids": "True", "RestaurantsPriceRange2": "2"}
        | {"GoodForMeal": "{'brunch': False, 'lunch': True}"},
        "hours": {"Monday": None, "Tuesday": "8:0-17:0"},
    }
    old = BUSINESS | {
        "attributes": None,
        "attributes.Wi-Fi": "free",
        "attributes.Good For Kids": None,
        "attributes.Good for Kids": True,
        "attributes.Price Range": 2.0,
        "attributes.Good For.brunch": False,
        "attributes.Good For.lunch": True,
        "attributes.Ambience.casual": None,
        "hours.Monday.open": None,
        "hours.Tuesday.close": "17:00",
        "hours.Tuesday.open": "08:00",
    }
    lowered = {k.lower().translate(str.maketrans(" .-", "___")): v for k, v in old.items()}
    from_r = as_csv([{k.replace(" ", ".").replace("-", "."): v for k, v in old.items()}])
    files = {"old.csv": as_csv([old]), "old.parquet": as_parquet([old])}
    files["r.csv"] = from_r.replace("True", "TRUE").replace(",,", ",NA,")
    assert_same_rows(site, official, files | in_each_format("lowered", lowered))
    assert site.column("SELECT hours FROM businesses") == [{"Tuesday": "08:00-17:00"}]


def test_flattened_votes_and_compliments(site):
    user = {"user_id": "u1", "votes.useful": 3, "votes_cool": 2, "compliments.hot": 1}
    official = {"user_id": "u1", "useful": 3, "cool": 2, "compliment_hot": 1}
    assert_same_rows(site, official, in_each_format("user", user))


def test_lists_and_missing_values(site):
    lists = ['c("Soup", "Chef\'s")', "[Soup, Chef's]", '{Soup,"Chef\'s"}', "Soup|Chef's"]
    rows = [{"business_id": f"b{n}", "categories": each} for n, each in enumerate(lists)]
    site.write("a.csv", as_csv([*rows, {"business_id": "c", "categories": "character(0)"}]))
    site.write("b.csv", 'user_id,name,elite\nu1,NA,2015:2017\nu2,"NA",NULL\nu3,\\N,"c(2012, 2015)"')
    site.ingest(site.files)
    categories = site.column("SELECT categories FROM businesses ORDER BY business_id")
    assert categories == [*[["Soup", "Chef's"]] * 4, None]
    assert site.column("SELECT (name, elite) FROM users ORDER BY user_id") == [
        (None, [2015, 2016, 2017]),
        ("NA", None),
        (None, [2012, 2015]),
    ]


def test_quotes_escaped_with_a_backslash(site):
    rows = [r'"The \"soup\", I mean"', r'"a\\b, 12\""', r"\N"]
    lines = "".join(f"r{number},{VISIT},4,{text}\n" for number, text in enumerate(rows))
    site.write("spark.csv", f"review_id,{REVIEW},stars,text\n{lines}")
    site.write("usual.csv", f'review_id,{REVIEW},stars,text\nr9,{VISIT},4,"a \\""b"" :\\"\n')
    site.ingest(site.files)
    texts = site.column("SELECT text FROM reviews ORDER BY review_id")
    assert texts == ['The "soup", I mean', 'a\\b, 12"', None, 'a \\"b" :\\']


def test_a_review_without_an_id_in_columns_of_its_own(new_site):
    site = new_site(columns={"Score": "stars", "who": "user_id", "text": ""})
    row = {"who": "u1", "business_id": "b1", "date": "2020-01-02", "score": 1, "stars": 4.5}
    official = {"user_id": "u1", "business_id": "b1", "date": "2020-01-02 00:00:00", "stars": 1}
    joined = official | {"review_stars": 1, "stars": 4}
    files = in_each_format("own", row | {"text": "A tip"}) | in_each_format("joined", joined)
    assert_same_rows(site, official, files)
    assert site.column("SELECT (length(review_id), stars, text) FROM reviews") == [(32, 1, None)]


def test_side_tables_and_rows_that_are_not_data(site):
    notes = "#NAME?,Soup Hut,,\nTotal,2,,\nExported by the sales team,,,\n"
    site.write("yelp_business.csv", CSV + notes)
    site.write("yelp_business_attributes.csv", "business_id,WiFi\nb1,Na\n")
    site.write("yelp_business_hours.csv", "business_id,monday,tuesday\nb1,None,8:0-17:0\n")
    site.write("yelp_checkin.csv", "business_id,weekday,hour,checkins\nb1,Tue,0:00,12\n")
    report = site.ingest(site.files)
    assert set(report.skipped) == {"yelp_business_attributes.csv", "yelp_checkin.csv"}
    assert site.column("SELECT hours FROM businesses") == [{"Tuesday": "08:00-17:00"}]
    excel, *others = site.column("SELECT reason FROM quarantine ORDER BY position")
    assert "Excel" in excel and others == ["the row is a total or a note"] * 2


def test_a_flag_with_a_spoiled_id_is_not_lost_in_silence(site):
    site.write("a.json", [site.review(1), {"review_id": "#NAME?", "deleted": True}])
    site.write("b.csv", "user_id,business_id,dismissed\nu1,b1,TRUE\nu1,#NAME?,TRUE\nTotal,,2\n")
    site.ingest(site.files)
    reasons = site.column("SELECT reason FROM quarantine ORDER BY file, position")
    assert ["Excel" in reason for reason in reasons] == [True, True, False]


REFUSED = {
    "twice.csv": (f"{REVIEW},stars,Stars\n{VISIT},2,4\n", "more than one column for stars"),
    "twice.json": ('{"user_id": "u", "name": "A", "name": "B"}', "more than one column for name"),
    "suffixed.csv": (f"{REVIEW},stars_x,stars_y\n{VISIT},2,4\n", "stars_x, stars_y"),
    "numbered.parquet": (as_parquet([BUSINESS | {"Name": "Al"}]), "name, name_1"),
    "rating.csv": (f"{REVIEW},stars,user_rating\n{VISIT},4,2\n", "stars, user_rating"),
    "halves.csv": (f"{REVIEW},name,stars\n{VISIT},A,4.0\n{VISIT},B,4.5\n", "business's average"),
    "unknown.csv": ("who,where,score\nu1,b1,4\n", "ingest.columns"),
    "score.csv": (f"review_id,{REVIEW},score\nr1,{VISIT},4\n", "ingest.columns"),
    "bytes.csv": (f"{REVIEW},stars,text\n{VISIT},4,b'Caf\\xc3\\xa9'\n", "Python bytes"),
    "columns.json": ('{"user_id": {"0": "u1"}, "name": {"0": "Al"}}', 'orient="records"'),
    "split.json": ('{"columns": ["user_id"], "data": [["u1"]]}', 'orient="records"'),
    "list.csv": ('business_id,attributes\nb1,"list(WiFi = ""no"")"\n', "R's list"),
    "order.csv": ("user_id,name\nu1,Al\nname,user_id\nBo,u2\n", "second header"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_what_would_be_misread_is_refused(site, name):
    content, cause = REFUSED[name]
    with pytest.raises(Refused, match=cause):
        site.ingest(site.write(name, content))

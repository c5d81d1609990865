"""What a consumer finds in a release, checked against the source files with pandas alone."""

import duckdb
import pandas as pd
import pytest

from tests.scenario import manifest_of
from yelp_pipeline.release.reader import TABLES


@pytest.fixture(scope="module")
def tables(second_release):
    return {
        name: pd.read_parquet(second_release.home.current / f"{name}.parquet") for name in TABLES
    }


def test_the_database_the_files_and_the_manifest_agree(second_release, tables):
    with duckdb.connect(second_release.home.current / "recommendations.duckdb", True) as database:
        for name, table in tables.items():
            stored = database.table(name).df()
            assert list(stored) == list(table)
            assert (
                len(stored)
                == len(table)
                == manifest_of(second_release.live)["tables"][name]["rows"]
            )
    assert second_release.live.is_intact()


def test_every_reviewer_has_ten_open_restaurants_that_are_new_to_them(second_release, tables):
    lists, pair = tables["recommendations"], ["user_id", "business_id"]
    places, reviews = (pd.DataFrame(second_release.rows(name)) for name in ("business", "review"))
    places = places[places["categories"].str.contains("Restaurants", na=False)]

    columns = "user_id rank business_id score predicted_stars source reason release_id"
    assert list(lists) == columns.split()
    assert set(reviews.merge(places, on="business_id")["user_id"]) <= set(lists["user_id"])
    assert lists["rank"].tolist() == list(range(1, 11)) * lists["user_id"].nunique()
    assert not lists.duplicated(pair).any()
    assert lists.merge(reviews, on=pair).empty
    assert lists["business_id"].isin(places[places["is_open"] == 1]["business_id"]).all()
    assert lists["predicted_stars"].between(1, 5).all()
    assert set(lists["source"]) <= {"personal", "friends", "popular"}
    assert set(lists["release_id"]) == {second_release.live.id}


def test_restaurants_have_the_price_hours_and_attributes_of_the_source(second_release, tables):
    given = {row["business_id"]: row for row in second_release.rows("business")}
    rows = tables["restaurants"].dropna(subset=["price", "hours"]).to_dict("records")
    assert len(rows) > len(tables["restaurants"]) / 2
    for row in rows:
        source = given[row["business_id"]]
        price = source["attributes"]["RestaurantsPriceRange2"]
        assert row["price"] == int(price) == int(dict(row["attributes"])["RestaurantsPriceRange2"])
        assert dict(row["hours"]).keys() == source["hours"].keys()


def test_reviews_are_ranked_by_quality_and_scored_by_their_own_text(tables):
    scores = tables["review_scores"]
    by_restaurant = scores.sort_values("rank").groupby("business_id")
    assert by_restaurant["quality"].is_monotonic_decreasing.all()
    assert (by_restaurant["rank"].max() == by_restaurant.size()).all()
    assert scores["sentiment"].corr(scores["stars"]) > 0.5


def test_a_reason_opens_with_the_best_dish_and_names_no_distance(tables):
    dishes = tables["restaurant_dishes"].query("rank == 1").drop(columns="rank")
    for name in ("recommendations", "popular_restaurants"):
        rows = tables[name].merge(dishes, on="business_id", how="left")
        opening = rows["reason"].str.extract("^known for its ([^;]+)")[0]
        assert rows["dish"].notna().any()
        assert opening.fillna("").tolist() == rows["dish"].fillna("").tolist()
        assert not rows["reason"].str.contains("km|visited").any()

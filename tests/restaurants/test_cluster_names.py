import pandas as pd

from yelp_pipeline.core import sql
from yelp_pipeline.restaurants import tables

CLUSTERS = {
    # Each member is a city, a metro, its categories and its stars.
    "Tex-Mex, Mexican in Mesa": [("Mesa", 0, "Mexican/Tex-Mex", 4)] * 2 + [("Tempe", 0, "", 4)],
    "Mexican around Reno, NV": [("Reno", 1, "Mexican/Food", 4), (None, 1, "Mexican/Food", 4)],
    "Mixed": [("Mesa", 0, "", 4), ("Reno", 1, "", 4)],
    "Pizza in Mesa, 2.5 stars": [("Mesa", 0, "Pizza", 2), ("Mesa", 0, "Pizza", 3)],
    "Pizza in Mesa, 4.0 stars #2": [("Mesa", 0, "Pizza", 4)],
    "Pizza in Mesa, 4.0 stars": [("Mesa", 0, "Pizza", 4)] * 2,
}


def test_names_say_what_most_members_share_and_are_distinct():
    rows = pd.DataFrame([
        {"cluster": cluster, "city": city, "metro": metro, "stars": stars,
         "categories": ["Restaurants", *filter(None, categories.split("/"))]}
        for cluster, members in enumerate(CLUSTERS.values())
        for city, metro, categories, stars in members
    ]).reset_index(names="business")  # fmt: skip
    connection = sql.connect()
    connection.register("restaurants", rows[["business", "city", "metro", "categories"]])
    connection.register("summaries", rows[["business", "cluster", "stars"]])
    connection.register("metros", pd.DataFrame({"metro": [0, 1], "name": ["Mesa, AZ", "Reno, NV"]}))
    connection.execute(sql.script(tables.__file__, "cluster_names"))
    assert dict(connection.sql("FROM cluster_names").fetchall()) == dict(enumerate(CLUSTERS))

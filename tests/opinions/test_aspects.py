import pytest

from yelp_pipeline.core import sql
from yelp_pipeline.demo.words import SECTORS
from yelp_pipeline.opinions.tables import write_opinions
from yelp_pipeline.release.reader import Release


def scores(aspects, name="Elm"):
    return aspects[aspects["business_id"] == name].set_index("aspect")["score"]


@pytest.mark.parametrize(
    "text",
    [
        "Great tacos, but the waiter was rude",
        "Great tacos, rude waiter.",
        "The tacos were great and the waiter was rude.",
        "The waiter was rude! The food was great.",
    ],
)
def test_one_review_counts_for_food_and_against_service(opinions, text):
    _, aspects = opinions({"Elm": [text] * 5, "Fir": ["We ordered the tacos."] * 3})
    assert scores(aspects)["food"] > 0.6 and scores(aspects)["service"] < 0.4


def test_all_five_aspects_are_found(opinions):
    text = "Great food. Rude staff. Fair prices. It was so noisy here. The wait was awful."
    found = scores(opinions({"Elm": [text] * 3})[1]) > 0.5
    expected = {"food": True, "service": False, "price": True, "ambience": False, "wait": False}
    assert found.to_dict() == expected


def test_too_few_mentions_and_idioms_give_no_row(opinions):
    texts = ["Rude staff, rude host, rude manager."] * 2 + ["I can't wait to return."] * 5
    assert opinions({"Elm": texts})[1].empty


def test_a_score_is_shrunk_towards_its_own_metro(opinions):
    kind, rude = ["The staff was lovely."], ["The staff was rude."]
    far = {"city": "Birch", "latitude": 30.0}
    reviews = {"Few": rude * 3, "Many": rude * 30, "Kind": kind * 60, "Far": rude * 3}
    score = opinions(reviews, {"Far": far})[1].set_index("business_id")["score"]
    assert score["Far"] < score["Many"] < score["Few"] < score["Kind"]


def test_the_quote_agrees_with_the_score_and_is_from_the_best_review(opinions):
    def review(name, text, quality, stars=1):
        return {"review_id": name, "text": text, "quality": quality, "stars": stars}

    rows = [
        review("a", "The staff was rude.", 0.1),
        review("b", "Tea is $2.50... Why?\n - The Café's  staff was rude! Never again.", 0.8),
        review("c", "The waiter was rude.", 0.2),
        review("d", "The staff was lovely.", 0.9, stars=5),
    ]
    [row] = opinions({"Elm": rows})[1].itertuples()
    assert (row.quote, row.review_id, row.mentions) == ("The Café's  staff was rude!", "b", 4)


def test_without_a_sentence_to_quote_the_score_stands_alone(opinions):
    texts = ["The staff was rude" + " and so rude" * 20, "Rude staff over a 2.5 percent tip."] * 2
    _, aspects = opinions({"Elm": texts})
    assert aspects[["quote", "review_id"]].isna().values.tolist() == [[True, True]]


def test_generated_reviews_give_their_dishes_and_verbatim_quotes(published_home, tmp_path):
    inputs = Release.live(published_home.paths).inputs(published_home)
    write_opinions(inputs, tmp_path)
    connection = sql.add_views(inputs.snapshot.connect(), tmp_path)
    dishes = connection.sql("FROM restaurant_dishes").df()["dish"]
    written = {dish for sector in SECTORS for dish in sector["dishes"]}
    assert dishes.nunique() > 30
    # The rest are shortened ("taco" for "taco plate"), or have an invented word in front.
    assert dishes.isin(written).mean() > 0.9
    quotes = connection.sql("""
        SELECT count(DISTINCT aspect), bool_and(contains(text, quote))
        FROM restaurant_aspects JOIN reviews USING (review_id) JOIN texts USING (review)""")
    assert quotes.fetchall() == [(5, True)]

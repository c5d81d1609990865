import pytest

from yelp_pipeline.sentiment.lexicon.dish_words import stem


def praise(dish, times=4):
    return [f"The {dish} was delicious."] * times


def menu(dishes, name="Elm"):
    rows = dishes[dishes["business_id"] == name]
    return list(zip(rows["dish"], rows["praised_by"], strict=True))


def test_an_invented_dish_is_found_and_the_most_praised_comes_first(opinions):
    dishes, _ = opinions({"Elm": praise("plum florp", 4) + praise("Zorbel", 9)})
    assert menu(dishes) == [("zorbel", 9), ("plum florp", 4)]


@pytest.mark.parametrize(
    "spellings",
    [
        ["mac n cheese", "mac and cheese", "Mac & Cheese", "mac-n-cheese", "mac 'n' cheese"],
        ["fish tacos", "fish taco", "Fish-Tacos"],
        ["creme brulee", "crème brûlée"],
        ["farmers omelet", "farmer's omelette"],
    ],
)
def test_spellings_merge_into_the_commonest(opinions, spellings):
    texts = [f"We ordered the {each}, so great and delicious." for each in spellings] * 5
    dishes, _ = opinions({"Elm": texts + praise(spellings[0], 5)})
    assert menu(dishes) == [(spellings[0], len(texts) + 5)]


def test_a_compound_merges_with_its_parts(opinions):
    texts = praise("cornbread", 5) + praise("corn bread", 3)
    dishes, _ = opinions({"Elm": texts, "Fir": praise("corn")})
    assert menu(dishes) == [("cornbread", 8)]


def test_words_that_differ_keep_their_stems():
    assert len({stem(word) for word in ("pie", "pita", "pizza", "rib", "rice", "ribeye")}) == 6


@pytest.mark.parametrize("word", ["food", "service", "dinner", "sauce", "Copper Kettle", "kettle"])
def test_general_words_and_the_restaurants_name_are_no_dishes(opinions, word):
    dishes, _ = opinions({"The Copper Kettle": praise(word, 9) + praise("stew")})
    assert dishes["dish"].tolist() == ["stew"]


def test_a_dish_may_be_part_of_the_name(opinions):
    dishes, _ = opinions({"Ramen Shed": praise("ramen"), "Elm": praise("ramen")})
    assert menu(dishes, "Ramen Shed") == [("ramen", 4)]


def test_several_people_must_praise_it(opinions):
    regular = [{"text": text, "user_id": "regular"} for text in praise("borscht", 9)]
    neutral = ["We ordered the pierogi."] * 9
    dishes, _ = opinions({"Elm": regular + neutral + praise("blini", 2), "Fir": praise("blini")})
    assert menu(dishes) == []


def test_a_dish_that_more_people_criticise_is_left_out(opinions):
    texts = ["The gumbo was delicious, but the grits were bland."] * 6 + praise("grits")
    assert menu(opinions({"Elm": texts})[0]) == [("gumbo", 6)]


@pytest.mark.parametrize("trusted", ["dosa", "idli"])
def test_reviews_of_high_quality_count_for_more(opinions, trusted):
    rows = [
        {"text": text, "quality": 0.9 if dish == trusted else 0.1}
        for dish in ("dosa", "idli")
        for text in praise(dish)
    ]
    assert opinions({"Elm": rows})[0]["dish"][0] == trusted

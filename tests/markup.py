"""A restaurant and a review that are full of markup, and a long history, for the pages' tests."""

from tests.scenario import write_tables

NAME = '<img src=x onerror="document.title=1"> Café & <b>Grill</b> $1$'
REVIEW = (
    "Delicious zanzibar soup </textarea><script>document.title=2</script> {{ 7 * 7 }} <i>wow</i>"
)
BUSINESS_ID = 'odd/id?&#"<u>'


def write_tips(folder, release):
    """A batch that pushes a user's reviews off the first page of their history. Returns the id."""
    query = """SELECT user_id, min(business_id) FROM recommendations
        WHERE reason LIKE '%which you gave%' GROUP BY user_id ORDER BY count(*) DESC, user_id"""
    user_id, business_id = release.connect().execute(query).fetchall()[0]
    tip = {"user_id": user_id, "business_id": business_id, "synthetic": True}
    tip["date"] = f"{release.manifest.as_of} 10:00:00"
    write_tables(folder, {"tip": [tip | {"text": f"Tip {number}"} for number in range(210)]})
    return user_id


def write_markup(folder, release):
    """A batch that adds them. Their author has a list, and the user's id is returned."""
    query = """
        SELECT user_id, city, state, latitude, longitude
        FROM recommendations JOIN restaurants USING (business_id)
        WHERE source = 'personal' AND latitude IS NOT NULL ORDER BY ALL LIMIT 1"""
    [place] = release.connect().sql(query).df().to_dict("records")
    user_id, shared = place.pop("user_id"), {"business_id": BUSINESS_ID, "synthetic": True}
    business = place | {"name": NAME, "address": NAME, "categories": "Restaurants, <u>Soup</u>"}
    review = {"review_id": "markup", "user_id": user_id, "stars": 5, "text": REVIEW}
    review["date"] = f"{release.manifest.as_of} 12:00:00"
    write_tables(folder, {"business": [shared | business], "review": [shared | review]})
    return user_id

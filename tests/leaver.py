"""A home in which some users have left traces everywhere, for the tests of erasure."""

import gzip
import json
import re
from contextlib import suppress

from tests.scenario import write_tables
from tests.traces import files_with
from yelp_pipeline.core import sql
from yelp_pipeline.ingest.errors import Refused
from yelp_pipeline.ingest.inbox import take_inbox
from yelp_pipeline.release.reader import Release
from yelp_pipeline.settings import Settings

WORD, DISH, UNDONE_WORD = "xyzzyplugh", "zorblat", "quuxundone"
DINERS = ["-diner_with_own_dish_1", "-diner_with_own_dish_2", "-diner_with_own_dish_3"]


def leave_traces(scenario):
    """The most quoted user edits their reviews, and three others praise a dish of their own."""
    query = """SELECT user_id FROM restaurant_aspects JOIN review_scores USING (review_id)
        GROUP BY ALL ORDER BY count(*) DESC, user_id"""
    user = scenario.live.connect().sql(query).fetchall()[0][0]
    reviews = scenario.rows("review")
    theirs = [row for row in reviews if row["user_id"] == user]
    for row in theirs:
        row["text"] = re.sub(r"(?=[.!])", f" {WORD}", row["text"])
    text = f"I ordered the {DISH} omelet. The {DISH} omelet was delicious!"
    query = """SELECT min(business_id) FROM recommendations
        ANTI JOIN restaurant_dishes USING (business_id)"""
    [(restaurant,)] = scenario.live.connect().sql(query).fetchall()
    praise = {"business_id": restaurant, "stars": 5, "text": text}
    dishes = [
        theirs[0] | praise | {"review_id": f"dish{n}", "user_id": each}
        for n, each in enumerate(DINERS)
    ]
    bad = [
        theirs[0] | {"review_id": "bad", "stars": 9},
        reviews[0] | {"review_id": "x", "stars": 9},
    ]
    dismissal = {"user_id": user, "business_id": scenario.most_listed(1)[0], "dismissed": True}
    deliver(scenario, "edits.json.gz", theirs + dishes + bad)
    scenario.ask("run", "--retrain", "--accept")

    tables = {name: scenario.rows(name) for name in ("business", "user", "tip")}
    tables |= {"review": reviews + dishes + bad, "dismissals": [dismissal]}
    scenario.ask("ingest", "--replace", "--source", write_tables(scenario.root / "all", tables))
    undone = write_tables(scenario.root / "undone", {"review": [theirs[0] | {"text": UNDONE_WORD}]})
    scenario.ask("ingest", "--undo", scenario.ask("ingest", "--source", undone)["batch_id"])
    deliver(scenario, "refused.json.gz", bad)
    (scenario.root / "users.json").write_text(json.dumps([user, *DINERS]))


def deliver(scenario, name, rows):
    scenario.home.inbox.mkdir(exist_ok=True)
    content = "".join(f"{json.dumps(row)}\n" for row in rows)
    (scenario.home.inbox / name).write_bytes(gzip.compress(content.encode()))
    with suppress(Refused):
        take_inbox(Settings(home=scenario.home.root, ingest={"inbox_quiet_seconds": 0}))


def leavers(scenario):
    return json.loads((scenario.root / "users.json").read_text())


def traces(scenario):
    return files_with(scenario.home.root, *leavers(scenario), WORD, DISH, UNDONE_WORD)


def others_rows(scenario):
    """Everyone else's rows in each warehouse and release, without the leavers' ids and dish."""
    found, ids = {}, leavers(scenario)
    others = f"WHERE user_id NOT IN (SELECT unnest({ids}))"
    friends = f"coalesce(list_filter(friends, lambda each: each NOT IN {ids}), []) AS friends"
    for path in scenario.home.root.glob("warehouse*.duckdb"):
        with sql.connect() as connection:
            connection.execute(f"ATTACH {sql.literal(path)} AS w (READ_ONLY); USE w")
            for query in (
                *(f"FROM {name} {others}" for name in ("reviews", "history.reviews", "tips")),
                f"SELECT * EXCLUDE (fingerprint) REPLACE ({friends}) FROM users {others}",
                f"FROM quarantine WHERE NOT contains(raw, '{ids[0]}')",
                "FROM businesses",
            ):
                found[path.name, query] = connection.sql(f"{query} ORDER BY ALL").fetchall()
    reason = f"replace(reason, '{DISH}', 'food')"
    for release in Release.all(scenario.home):
        with release.connect() as connection:
            for table in (
                f"SELECT * REPLACE ({reason} AS reason) FROM recommendations",
                "FROM review_scores",
            ):
                found[release.id, table] = connection.sql(f"{table} {others}").fetchall()
    return found

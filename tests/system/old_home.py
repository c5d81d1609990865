"""Builds a home with the released code, and records what that code answers.

test_upgrade.py runs this file with the released package on the path. It then imports the same
functions to ask today's code, so they use only what the manual shows to users.
"""

import json
import sys
from datetime import date, timedelta
from pathlib import Path

from typer.testing import CliRunner

import yelp_pipeline
from yelp_pipeline.cli import app

FIRST_AS_OF = "2021-07-01"
# Fewer days than `training.retrain_after_days`, so that the last delivery needs no retraining.
LAST_DAYS = 4
TEXT = "Friendly staff and wonderful noodles, but a long wait."


def output(home, *words, stdin=None):
    result = CliRunner().invoke(app, [*map(str, words), "--home", str(home), "--json"], stdin)
    assert result.exit_code == 0, f"{words}: {result.output} {result.exception!r}"
    return result.stdout


def ask(home, *words):
    return json.loads(output(home, *words))


def model_inputs(review):
    ids = {name: review[name] for name in ("user_id", "business_id")}
    return {
        "sentiment": {"text": TEXT},
        "quality": ids | {name: review[name] for name in ("review_id", "stars", "date", "text")},
        "rating": ids,
        "recommender": {"user_id": review["user_id"]},
    }


def look_ups(home, review, city):
    """The answers of the commands that read the live release."""
    answers = {
        "user": ask(home, "recommend", review["user_id"]),
        "visitor": ask(home, "recommend", "--city", city),
        "restaurants": ask(home, "similar", "restaurant", review["business_id"]),
        "reviews": ask(home, "similar", "review", TEXT),
    }
    for name in "sentiment", "quality", "rating":
        line = json.dumps(model_inputs(review)[name])
        answers[name] = json.loads(output(home, "predict", name, "-", stdin=line))
    return answers


def registry(home):
    import mlflow

    uri = f"sqlite:///{home}/mlflow/mlflow.db"
    return mlflow.MlflowClient(uri, uri)


def champions(home):
    models = registry(home).search_registered_models()
    return {model.name: int(model.aliases["champion"]) for model in models}


def versions(home):
    return sorted(f"{each.name}/{each.version}" for each in registry(home).search_model_versions())


def predictions(home, review, names):
    """What each stored version, such as `rating/1`, answers through MLflow."""
    import mlflow
    import pandas as pd

    mlflow.set_tracking_uri(registry(home).tracking_uri)
    answers = {}
    try:
        for name in names:
            rows = pd.DataFrame([model_inputs(review)[name.partition("/")[0]]])
            answer = mlflow.pyfunc.load_model(f"models:/{name}").predict(rows)
            answers[name] = json.loads(answer.to_json(orient="records"))
    finally:
        mlflow.set_tracking_uri(None)
    return answers


def read_rows(source, table):
    lines = (source / f"yelp_academic_dataset_{table}.json").read_text().splitlines()
    return [json.loads(line) for line in lines]


def write_delivery(folder, **tables):
    folder.mkdir()
    for table, rows in tables.items():
        (folder / f"{table}.json").write_text("".join(f"{json.dumps(row)}\n" for row in rows))
    return folder


def build(folder):
    home, source = folder / "home", folder / "generated"
    ask(home, "generate", "--out", source, "--reviews", 4000)
    reviews = read_rows(source, "review")
    newest = date.fromisoformat(max(row["date"] for row in reviews)[:10])
    last_days = str(newest - timedelta(days=LAST_DAYS - 1))
    early = [row for row in reviews if row["date"] < FIRST_AS_OF]
    late = [row for row in reviews if FIRST_AS_OF <= row["date"] < last_days]
    others = {table: read_rows(source, table) for table in ("business", "user", "tip")}
    write_delivery(folder / "new", review=[row for row in reviews if row["date"] >= last_days])

    first = ask(home, "run", "--source", write_delivery(folder / "early", review=early, **others))
    lists = ask(home, "recommend", "--city", city := others["business"][0]["city"])
    blocked, kept = (row["business_id"] for row in lists["recommendations"][:2])
    review = next(row for row in reversed(early) if row["business_id"] == kept)
    first |= {"champions": champions(home), "answers": look_ups(home, review, city)}

    # These releases do not go live, but each leaves a version of its recommender.
    for recommender in "item_neighbours", "quality_hybrid":
        ask(home, "run", "--recommender", recommender)
    ask(home, "run", "--source", write_delivery(folder / "late", review=late), "--retrain")
    live = ask(home, "block", blocked)
    live |= {"champions": champions(home), "answers": look_ups(home, review, city)}
    return {
        "code": yelp_pipeline.__file__,
        "first": first,
        "live": live,
        "blocked": blocked,
        "review": review,
        "city": city,
        "predictions": predictions(home, review, versions(home)),
    }


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    (folder / "record.json").write_text(json.dumps(build(folder)))

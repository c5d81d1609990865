"""`evaluate`, on a copy of a home that has a live release."""

from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from tests.scenario import FIRST_AS_OF, contents
from yelp_pipeline.registry.models import MODELS
from yelp_pipeline.registry.tracking import tracking
from yelp_pipeline.registry.versions import Registry

DATES = FIRST_AS_OF, "2021-10-01"
UNTIL = "2022-01-10"
TUNED = """
[rating]
prior_rows = 1
[ranker]
risk_penalty = 20
"""


def state_of(scenario):
    with tracking(scenario.home) as store:
        versions = [Registry(store).versions(name) for name in MODELS]
    files = contents(scenario.home.published), scenario.home.journal.read_text()
    return versions, scenario.aliases(), files


@pytest.fixture(scope="module")
def done(second_release, tmp_path_factory):
    scenario = second_release.copy(tmp_path_factory.mktemp("evaluate"))
    (tuned := scenario.root / "tuned.toml").write_text(TUNED)
    before = state_of(scenario)
    options = ["--as-of", *DATES[::-1], "--compare", tuned, "--until", UNTIL]
    result = scenario.ask("evaluate", *options)
    table = pd.DataFrame(result["lists"]).set_index(["slice", "recommender"]).sort_index()
    return SimpleNamespace(scenario=scenario, before=before, result=result, table=table)


def test_it_publishes_and_registers_nothing(done):
    assert state_of(done.scenario) == done.before


def test_it_scores_the_lists_that_a_run_of_that_date_publishes(done, first_release):
    """The first release is as of the first date. This scores it from the files, with plain sets."""
    lists = {}
    for user, _, business, *_ in sorted(first_release.lists()):
        lists.setdefault(user, []).append(business)
    query = "SELECT business_id FROM restaurants WHERE is_open"
    is_open = {each for (each,) in first_release.live.connect().sql(query).fetchall()}
    reviews = pd.DataFrame(first_release.rows("review"))
    earlier = reviews[reviews["date"] < DATES[0]]
    later = reviews[reviews["date"].between(*DATES) & (reviews["stars"] >= 4)]
    later = later[later["business_id"].isin(is_open) & later["user_id"].isin(lists)]
    later = later.merge(earlier, "left_anti", on=["user_id", "business_id"])
    discounts = 1 / np.log2(np.arange(2, 12))
    scores = [
        np.isin(lists[user], list(liked)) @ discounts / discounts[: len(liked)].sum()
        for user, liked in later.groupby("user_id")["business_id"].agg(set).items()
    ]

    row = done.table.loc[f"date: {DATES[0]}", "ranker"]
    assert row["users"] == len(scores) > 30
    assert row["ndcg_at_10"] == pytest.approx(np.mean(scores))


def test_the_slices_add_up_and_the_differences_are_paired(done):
    spans = [tuple(each.values()) for each in done.result["windows"]]
    assert spans == [DATES, (DATES[1], UNTIL)]
    overall = done.table.loc["all"]
    ranker = done.table.xs("ranker", level="recommender").drop("history: 1 or more")
    for kind in "date", "metro", "history":
        part = ranker.filter(like=kind, axis=0)
        assert part["users"].sum() == overall.loc["ranker", "users"]
        mean = np.average(part["ndcg_at_10"], weights=part["users"])
        assert mean == pytest.approx(overall.loc["ranker", "ndcg_at_10"])

    ndcg, tuned = overall["ndcg_at_10"], overall.loc["ranker (tuned.toml)"]
    assert tuned["over_popularity"] == pytest.approx(tuned["ndcg_at_10"] - ndcg["popularity"])
    assert tuned["over_first"] == pytest.approx(tuned["ndcg_at_10"] - ndcg["ranker"])
    assert tuned["over_first_low"] < tuned["over_first"] < tuned["over_first_high"]


def test_only_the_other_models_that_differ_are_compared(done):
    first, tuned = done.result["models"]
    assert (first["model"], tuned["model"], first["over_first"]) == ("rating", "rating", None)
    assert tuned["over_first"] == pytest.approx(tuned["score"] - first["score"]) != 0


def test_mlflow_has_the_settings_the_figures_and_the_plot(done):
    with tracking(done.scenario.home) as store:
        parent = store.client.get_run(done.result["run_id"])
        query = f"tags.mlflow.parentRunId = '{parent.info.run_id}'"
        found = store.client.search_runs([parent.info.experiment_id], query)
        files = {each.path for each in store.client.list_artifacts(parent.info.run_id)}
    children = {run.info.run_name: run.data for run in found}

    assert {run.info.status for run in [parent, *found]} == {"FINISHED"}
    assert "synthetic" in parent.data.tags["mlflow.note.content"]
    assert files == {"lists.csv", "models.csv", "ndcg.png"}
    assert files == {path.name for path in Path(done.result["folder"]).iterdir()}
    assert children["ranker"].params["settings/ranker/risk_penalty"] == "2.0"
    assert children["ranker (tuned.toml)"].params["settings/ranker/risk_penalty"] == "20.0"
    for name, child in children.items():
        assert child.metrics["ndcg_at_10"] == done.table.loc[("all", name), "ndcg_at_10"]
        assert 0 < child.metrics["date/2021_07_01/coverage"] <= 1


def test_the_rules_of_a_list_are_compared_without_training_again(done, tmp_path):
    (other := tmp_path / "varied.toml").write_text("[lists]\nvariety = 1")
    outputs = set(done.scenario.home.outputs.glob("train_*"))
    result = done.scenario.ask(
        "evaluate", "--as-of", DATES[1], "--until", UNTIL, "--compare", other
    )
    assert result["lists"][1]["over_first"] and not result["models"]
    assert set(done.scenario.home.outputs.glob("train_*")) == outputs


def test_the_table_is_printed_for_several_recommenders(done):
    options = [f"--as-of={DATES[1]}", "--recommender", "ranker", "item_neighbours"]
    printed = done.scenario.invoke("evaluate", *options, "--until", UNTIL).stdout
    lines = [line.split()[:2] for line in printed.splitlines() if line.startswith("all ")]
    assert lines == [["all", name] for name in ("ranker", "item_neighbours", "popularity")]
    assert "Over ranker" in printed and "synthetic" in printed


@pytest.mark.parametrize(
    ("options", "text", "message"),
    [
        (["2030-01-01"], None, "nothing to score the lists of 2030-01-01 on"),
        (["1990-01-01", "1991-01-01"], None, "No review in scope is dated from 1990-01-01"),
        ([DATES[0], "--recommender", "os:system"], None, "name no recommender 'os:system'"),
        ([DATES[0], "--compare", "absent.toml"], None, "Cannot read the settings file"),
        ([DATES[0], "--compare"], "[scope]\nmin_user_reviews = 2", "another scope"),
        ([DATES[0], "--compare"], "threads = 7\n[ranker]\npenalty = 50", "changes no setting"),
    ],
)
def test_a_mistake_is_named_before_any_training(done, tmp_path, options, text, message):
    if text:
        (other := tmp_path / "other.toml").write_text(text)
        options = [*options, other]
    output = done.scenario.refuse("evaluate", "--as-of", *options, "--until", UNTIL)
    assert message in output and "Training" not in output

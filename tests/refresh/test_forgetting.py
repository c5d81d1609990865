import re
import shutil

import numpy as np
import pandas as pd

from tests.leaver import WORD, deliver, leavers, others_rows, traces
from tests.scenario import Scenario
from tests.traces import files_with
from yelp_pipeline.core.forgotten import Forgotten, copies
from yelp_pipeline.ingest import warehouse
from yelp_pipeline.registry.models import model_class
from yelp_pipeline.release.reader import Release


def test_an_erasure_leaves_no_trace_of_them_and_all_of_everyone_else(leaving):
    user, home = leavers(leaving)[0], leaving.home
    places = "|".join(traces(leaving))
    expected = """warehouse.before inbox/done reason.txt lexicon.npz restaurant_dishes
        restaurant_aspects mlflow/ outputs/ validation/ removals"""
    assert [each for each in expected.split() if each not in places] == []
    reviews = [row for row in leaving.rows("review") if row["user_id"] == user]
    other = next(row[0] for row in leaving.lists() if row[0] not in leavers(leaving))

    assert leaving.ask("forget", *leavers(leaving))["erasure"]["pending"] == 4
    assert not {row[0] for row in leaving.lists()} & {*leavers(leaving)}
    assert "4 are still to be erased" in leaving.invoke("status").output
    before, live, answers = others_rows(leaving), leaving.live.id, predictions(leaving, other)
    assert not predictions(leaving, user)["rating"].equals(predictions(leaving, "nobody")["rating"])

    assert leaving.ask("forget", user, "--now")["erasure"]["pending"] == 0

    assert traces(leaving) == []
    assert others_rows(leaving) == before
    assert leaving.live.id == live
    assert leaving.ask("status", "--full")["healthy"]
    assert all(release.is_intact() for release in Release.all(home))
    assert all("could not be made" not in p.read_text() for p in home.root.rglob("report.html"))
    for name, answer in predictions(leaving, other).items():
        assert answer.equals(answers[name])
    assert_no_rows_in_models(leaving.live)

    leaving.ask("rollback")
    assert user not in {row[0] for row in leaving.lists()}
    assert leaving.ask("recommend", other, "--within-km", 500)["recommendations"]
    leaving.ask("resume")
    # This brings back the warehouse that was set aside.
    leaving.ask("ingest", "--undo", warehouse.state(home).batches[0]["id"])
    deliver(leaving, "again.json.gz", [row | {"text": WORD} for row in reviews])
    assert leaving.ask("run", "--accept")["live"]
    assert traces(leaving) == []


def predictions(scenario, user):
    row = pd.DataFrame(
        [{"user_id": user, "business_id": scenario.rows("review")[0]["business_id"]}]
    )
    models = {name: scenario.live.model_folder(name) for name in ("rating", "recommender")}
    found = {name: model_class(name).load(at).predict(row) for name, at in models.items()}
    return {name: each.select_dtypes("number") for name, each in found.items()}


def assert_no_rows_in_models(release):
    ids = pd.read_parquet(release.lookup("snapshot") / "users.parquet")["user_id"]
    erased = np.flatnonzero(ids.isna())
    assert len(erased) == 4
    quality, rating, recommender = map(release.model_folder, ("quality", "rating", "recommender"))
    assert not np.isin(np.load(quality / "history/user.npy"), erased).any()
    assert not np.isin(np.load(rating / "facts/visits.npy") >> 32, erased).any()
    features = np.load(rating / "facts/users.npy")
    assert (features[erased] == features[-1]).all()
    assert not np.isin(np.load(recommender / "recommender/friends/friend.npy"), erased).any()
    assert not np.diff(np.load(recommender / "recommender/visits/starts.npy"))[erased].any()
    assert not np.load(recommender / "recommender/taste_0/written.npy")[erased].any()


def test_a_restore_reapplies_later_blocks_and_erasures_and_run_erases_when_due(first, tmp_path):
    user, blocked = first.lists()[0][0], first.most_listed(1)[0]
    first.ask("backup", backup := tmp_path / "backup")
    assert "exists already" in first.refuse("backup", backup)
    first.ask("forget", user)
    first.ask("block", blocked)
    kept = shutil.copy(first.home.journal, tmp_path)
    assert files_with(backup, user) == ["warehouse.duckdb"]
    shutil.rmtree(first.home.root)

    assert "--journal" in first.refuse("restore", backup)
    assert "not a backup" in first.refuse("restore", tmp_path, "--journal", kept)
    first.ask("restore", backup, "--journal", kept)

    assert files_with(first.home.root, user) == []
    first.ask("forget", later := first.rows("review")[0]["user_id"])
    for path in copies(first.home):
        path.write_text(re.sub(r'"20\d\d-', '"2001-', path.read_text()))
    assert "has been due since 2001" in first.invoke("status").output
    first.ask("run")
    assert files_with(first.home.root, user, later) == []
    assert blocked not in first.served()
    assert first.ask("status")["erasure"]["pending"] == 0

    assert first.ask("restore", backup)["replaced"]
    assert files_with(first.home.root, user, later) == []


def test_a_mistyped_option_or_home_forgets_nobody(first, tmp_path):
    assert "no option --nwo" in first.refuse("forget", "ann", "--nwo")
    assert "No user was named" in first.refuse("forget", "--now")
    assert not Forgotten.read(first.home)
    assert "no home" in Scenario(first.source, tmp_path / "typo").refuse("forget", "ann")
    assert "does not know 1 of these" in first.invoke("forget", "ann").output

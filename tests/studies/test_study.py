import json
import re
import shutil
from html import unescape

import pytest
from typer.testing import CliRunner

from yelp_pipeline.cli import app
from yelp_pipeline.ingest.load import ingest
from yelp_pipeline.registry.tracking import tracking
from yelp_pipeline.settings import Settings
from yelp_pipeline.studies import run
from yelp_pipeline.studies.findings import _printed
from yelp_pipeline.studies.report import EXPERIMENT


@pytest.fixture(scope="module")
def settings(small_source, tmp_path_factory):
    settings = Settings(home=tmp_path_factory.mktemp("home"))
    ingest(settings, small_source)
    return settings


def study(settings, *arguments):
    return CliRunner().invoke(app, ["study", "--home", str(settings.home), *arguments])


@pytest.mark.system
def test_every_table_of_both_papers_is_reported_and_logged(tmp_path):
    from yelp_pipeline.demo.generator import generate

    settings = Settings(home=tmp_path / "home")
    generate(tmp_path / "yelp", 5000, metros=1)
    ingest(settings, tmp_path / "yelp")
    result = study(settings, "--json")
    assert result.exit_code == 0, result.stderr
    answer = json.loads(result.stdout)
    assert [each for each in answer["verdicts"] if each["outcome"] == "Not measured"] == []
    assert sum(each["claim"].startswith("Ours:") for each in answer["verdicts"]) == 6

    page = (settings.paths.studies / answer["run_id"] / "report.html").read_text()
    assert "Synthetic data" in page
    assert [
        each["title"] for each in _printed().values() if each["title"] not in unescape(page)
    ] == []
    assert not re.search(r'(src|href)="(?!data:|#)', page)

    with tracking(settings.paths, EXPERIMENT) as store:
        runs = store.client.search_runs([store.experiment_id])
        assert [each.path for each in store.client.list_artifacts(answer["run_id"])] == [
            "report.html"
        ]
        assert not store.client.search_registered_models()
    assert {each.info.status for each in runs} == {"FINISHED"}
    metrics = {name: value for each in runs for name, value in each.data.metrics.items()}
    assert metrics["quality_classifiers/xgboost/as_printed/auc"] == 0.899
    leaky = metrics["quality_classifiers/xgboost/with_export_day_totals/auc"]
    assert leaky > metrics["quality_classifiers/xgboost/without_the_totals/auc"]
    seen, unseen = (
        f"thesis_errors/neighbours_raw_means/{n}_rows/rmse" for n in ("training", "later")
    )
    assert metrics[seen] < metrics[unseen]
    assert not settings.paths.current.exists()


@pytest.mark.system
def test_a_source_without_text_or_votes_gets_what_it_can_carry(small_source, tmp_path):
    source = shutil.copytree(small_source, tmp_path / "yelp")
    [path] = source.glob("*review*")
    kept = "review_id", "user_id", "business_id", "stars", "date", "synthetic"
    rows = [json.loads(line) for line in path.read_text().splitlines()]
    path.write_text("\n".join(json.dumps({name: row[name] for name in kept}) for row in rows))
    settings = Settings(home=tmp_path / "home")
    ingest(settings, source)
    result = study(settings, "--json")
    assert result.exit_code == 0, result.stderr
    outcomes = {each["claim"]: each["outcome"] for each in json.loads(result.stdout)["verdicts"]}
    for title in "Sentiment on one split", "Review quality by classifier", "Whether quality helps":
        assert outcomes[title] == "Not measured"
    assert "Stars from similar restaurants" not in outcomes
    assert "Lists from content pools" not in outcomes


def test_a_scope_too_small_is_reported_experiment_by_experiment(settings):
    result = study(settings, "--paper", "thesis", "--min-user-reviews", "100000")
    assert result.exit_code == 0, result.stderr
    assert result.stdout.count("Not measured") == 6
    assert "Report: " in result.stdout


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--city", "Atlantis"], "has the city 'Atlantis'. The most reviewed are: "),
        (["--state", "QQ"], "has the state 'QQ'"),
        (["--paper", "third"], "paper: Input should be"),
        (["--years", "0"], "years: Input should be"),
        (["--split", "2090-01-01"], "No review follows the split"),
    ],
)
def test_a_bad_option_is_named(settings, arguments, message):
    result = study(settings, *arguments)
    assert result.exit_code == 1
    assert message in result.stderr


def test_an_empty_home_says_what_to_do(tmp_path):
    result = study(Settings(home=tmp_path))
    assert result.exit_code == 1
    assert "--source" in result.stderr


def test_a_missing_library_names_the_extra(settings, monkeypatch):
    monkeypatch.setattr(run, "LIBRARIES", (*run.LIBRARIES, "not_a_library"))
    result = study(settings)
    assert result.exit_code == 1
    assert "not_a_library" in result.stderr
    assert ".[studies]" in result.stderr

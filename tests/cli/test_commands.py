import subprocess
import sys

import pytest
import typer

from tests.scenario import Scenario
from yelp_pipeline.cli import app


def leaves(command):
    children = getattr(command, "commands", None)
    return (
        [leaf for child in children.values() for leaf in leaves(child)] if children else [command]
    )


@pytest.mark.parametrize("command", leaves(typer.main.get_command(app)), ids=lambda each: each.name)
def test_every_command_takes_the_common_options(command):
    assert {"--home", "--config", "--json"} <= {
        name for each in command.params for name in each.opts
    }


@pytest.mark.parametrize(
    "words",
    [["run"], ["status"], ["rollback"], ["resume"], ["diff"], ["block", "x"], ["recommend", "x"]],
)
def test_an_empty_home_is_told_what_to_do_and_stays_empty(tmp_path, words):
    scenario = Scenario(tmp_path, tmp_path)
    assert "--source" in scenario.refuse(*words)
    assert not scenario.home.mlflow.exists()


def test_quick_commands_import_no_heavy_library(first_release):
    home, user = str(first_release.home.root), first_release.lists()[0][0]
    program = f"""
import sys
from yelp_pipeline.cli import app
for words in (["status"], ["recommend", "--", {user!r}]):
    assert not app([words[0], "--home", {home!r}, *words[1:]], standalone_mode=False)
print("heavy:", *{{"airflow", "mlflow", "numba", "pandas", "sklearn"}} & set(sys.modules))
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True).endswith("heavy:\n")


def test_the_demo_shows_a_list_and_says_that_it_is_synthetic(tmp_path):
    scenario = Scenario(tmp_path, tmp_path)
    shown = scenario.invoke("demo").stdout
    assert "from synthetic data, is live" in shown
    assert str(scenario.live.folder) in shown

    again = scenario.ask("demo")
    assert again["release_id"] == scenario.live.id
    assert len(again["recommendations"]) == 10
    assert all(row["name"] in shown for row in again["recommendations"])

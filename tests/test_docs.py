"""The manual's examples run, and its tables of settings and columns are complete."""

import os
import re
import subprocess
import sys
import tomllib
from pathlib import Path

import duckdb
import pytest
from pydantic import BaseModel

from yelp_pipeline.release.reader import TABLES
from yelp_pipeline.settings import Settings

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, language):
    text = (ROOT / "docs" / page).read_text()
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.DOTALL | re.MULTILINE)


@pytest.fixture
def reader(second, monkeypatch):
    """The working folder of someone whose home is `./var`."""
    (second.root / "var").symlink_to(second.home.root)
    monkeypatch.chdir(second.root)
    return second


def test_the_examples_of_reading_tables(reader, capsys):
    for block in blocks("tables.md", "python"):
        exec(block, {})
        assert len(capsys.readouterr().out.splitlines()) >= 10
    [query] = blocks("tables.md", "sql")
    assert len(duckdb.connect().execute(query).fetchall()) == 10


@pytest.mark.system
@pytest.mark.parametrize(
    "page", ["tutorial.md", "runbook.md", "recommendations.md", "developing-models.md"]
)
def test_the_commands(reader, page):
    user, _, business, *_ = reader.lists()[0]
    place = "SELECT city, latitude || ',' || longitude FROM restaurants WHERE business_id = ?"
    [(city, position)] = reader.live.connect().execute(place, [business]).fetchall()
    ours = {"USER_ID": user, "BUSINESS_ID": business, "Yelp-JSON.zip": str(reader.source)}
    ours["REVIEW_ID"] = reader.rows("review")[0]["review_id"]
    script = "".join(blocks(page, "sh"))
    for name, value in (ours | {"Tucson": city, "39.95,-75.16": position}).items():
        script = script.replace(name, f"'{value}'")
    assert "yelp-pipeline" in script
    path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    subprocess.run(["bash", "-exc", script], env=os.environ | {"PATH": path}, check=True)


def test_the_example_recommender_is_the_one_that_is_tested():
    files = [ROOT / "examples/als" / name for name in ("als_recommender.py", "test_als.py")]
    assert blocks("developing-models.md", "python") == [file.read_text() for file in files]


def test_every_published_column_is_described(first_release):
    text, connection = (ROOT / "docs/tables.md").read_text(), first_release.live.connect()
    for table in TABLES:
        section = text.split(f"### `{table}`")[1].split("\n#")[0]
        cells = " ".join(re.findall(r"^\|(.*?)\|", section, re.MULTILINE))
        assert set(re.findall(r"`(\w+)`", cells)) == set(connection.table(table).columns)


def test_every_setting_is_described():
    def names(model, prefix=""):
        for name, field in model.model_fields.items():
            if isinstance(field.default, BaseModel):
                yield from names(type(field.default), f"{name}.")
            else:
                yield prefix + name

    described = re.findall(
        r"^\| `([\w.]+)` \|", (ROOT / "docs/settings.md").read_text(), re.MULTILINE
    )
    assert sorted(described) == sorted(names(Settings))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere_and_settings_are_valid(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        path = page.parent / target if target else page
        assert path.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text().lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each).replace(" ", "-") for each in headings]
    for block in blocks(page, "toml"):
        Settings(**tomllib.loads(block))

import json

from typer.testing import CliRunner

from yelp_pipeline.cli import app


def test_ingest_shows_its_accounting_and_undoes(site):
    def ingest(*arguments):
        return CliRunner().invoke(app, ["ingest", "--home", str(site.home.root), *arguments])

    source = str(site.write("a.json", [site.review(1, mood="\x1b[2J"), site.review(2, stars=0)]))
    shown = ingest("--source", source).stdout
    assert "a.json reviews 2 1 0 0 1" in " ".join(shown.split())
    assert "Quarantined 1 in a.json: stars is outside 1-5." in shown
    assert "Ignored in a.json: mood." in shown
    again = json.loads(ingest("--source", source, "--json").stdout)
    assert (again["changed"], again["skipped"]) == (False, {"a.json": "seen before"})
    assert "Batch 1 is undone" in ingest("--undo", "1").stdout
    assert site.state is None
    confused = ingest("--undo", "1", "--source", source)
    assert confused.exit_code == 1 and "either --source" in confused.stderr

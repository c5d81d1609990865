import pytest

from yelp_pipeline.core import sql
from yelp_pipeline.core.errors import PipelineError
from yelp_pipeline.core.forgotten import Forgotten, copies
from yelp_pipeline.core.home import Home

IDS = "SELECT unnest(['ann', 'Ann', 'o''neil é', 'bob', NULL])"


def test_python_and_duckdb_match_the_same_ids_and_the_files_name_nobody(tmp_path):
    home = Home(tmp_path)
    assert not Forgotten.read(home)
    first = Forgotten.record(home, ["ann", "o'neil é"])

    assert Forgotten.record(home, ["ann"]) == first == Forgotten.read(home)
    assert "ann" in first and "Ann" not in first
    assert first.find(sql.connect(), IDS) == ["ann", "o'neil é"]
    kept = f"SELECT count(*) FROM ({IDS}) AS ids(id) WHERE NOT {first.matches('id')}"
    assert sql.connect().sql(kept).fetchall() == [(3,)]
    assert not any("ann" in path.read_text() for path in copies(home))


def test_a_record_with_another_key_is_merged(tmp_path):
    other = Forgotten.record(Home(tmp_path / "other"), ["bob"])
    Forgotten.record(home := Home(tmp_path / "home"), ["ann"])

    assert Forgotten.record(home, [], other).find(sql.connect(), IDS) == ["ann", "bob"]


def test_either_copy_is_enough_and_damage_to_both_is_an_error(tmp_path):
    Forgotten.record(home := Home(tmp_path), ["ann"])
    for path in copies(home):
        path.write_text("{")
        assert "ann" in Forgotten.record(home)
    for path in copies(home):
        path.write_text("{")

    with pytest.raises(PipelineError, match="damaged"):
        Forgotten.read(home)

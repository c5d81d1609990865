import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from yelp_pipeline.core import sql
from yelp_pipeline.core.outputs import build_once


def write(folder):
    (folder / "part").mkdir()
    (folder / "part" / "data").write_text("whole")


def test_an_output_is_built_once(tmp_path):
    assert [build_once(tmp_path / "step-1", write) for _ in range(2)] == [True, False]


def test_a_failed_build_leaves_nothing(tmp_path):
    def fail(folder):
        write(folder)
        raise RuntimeError

    with pytest.raises(RuntimeError):
        build_once(tmp_path / "step-1", fail)
    assert not [path for path in tmp_path.iterdir() if path.is_dir()]


@pytest.mark.parametrize(
    "damage", [lambda path: path.write_text("whale"), lambda path: path.unlink()]
)
def test_a_damaged_output_is_built_again(tmp_path, damage):
    build_once(folder := tmp_path / "step-1", write)
    damage(folder / "part" / "data")
    assert build_once(folder, write)
    assert (folder / "part" / "data").read_text() == "whole"


def test_two_builders_take_turns(tmp_path):
    def slowly(folder):
        time.sleep(0.2)
        write(folder)

    with ThreadPoolExecutor(2) as pool:
        built = pool.map(lambda _: build_once(tmp_path / "step-1", slowly), range(2))
    assert sorted(built) == [False, True]


def test_a_path_is_not_taken_for_a_pattern_or_for_sql(tmp_path):
    connection = sql.connect()
    for value, name in enumerate(["it's a=1", "it's a=[1]"]):
        (tmp_path / name).mkdir()
        sql.write_parquet(connection, f"SELECT {value} AS value", tmp_path / name / "t.parquet")
    sql.add_views(connection, tmp_path / "it's a=[1]")
    assert sql.records(connection, "FROM t") == [{"value": 1}]

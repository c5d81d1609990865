import subprocess
import sys
from dataclasses import astuple

import pytest

from yelp_pipeline.client import LiveRelease
from yelp_pipeline.core.errors import PipelineError


def test_it_reads_one_release_until_it_is_refreshed(second, first_release):
    user, newer = first_release.lists()[0][0], second.lists()

    with LiveRelease(second.home.root) as live:
        assert not live.refresh()
        second.ask("rollback")
        assert [(user, *astuple(row)) for row in live.for_user(user)] == newer_rows(newer, user)

        assert live.refresh()
        assert live.id == live.manifest["release_id"] == first_release.live.id
        assert [(user, *astuple(row)) for row in live.for_user(user)] == first_release.lists()[:10]
        assert len(live.table("recommendations")) == len(first_release.lists())
        assert live.for_user("' OR 1=1 --") == []
        with pytest.raises(PipelineError, match="popular_restaurants"):
            live.table("reviews")


def newer_rows(rows, user):
    return [row for row in rows if row[0] == user]


def test_it_imports_neither_airflow_nor_mlflow(first_release):
    program = """
import sys
from yelp_pipeline.client import LiveRelease
assert len(LiveRelease(sys.argv[1]).table("restaurants"))
assert not {"airflow", "mlflow"} & set(sys.modules)
"""
    assert subprocess.run([sys.executable, "-c", program, first_release.home.root]).returncode == 0

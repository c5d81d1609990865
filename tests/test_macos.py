"""What differs on macOS, tried by giving the code that platform's name and its loader's error."""

import ctypes
import runpy
import sys
from pathlib import Path

import pytest
from dotenv import dotenv_values

from yelp_pipeline.core.errors import explain
from yelp_pipeline.settings import schedule

SECRETS = Path(__file__).parents[1] / "deploy/secrets.py"


def test_a_missing_openmp_library_is_named(monkeypatch):
    from xgboost.core import XGBoostError, _load_lib

    def refuse(path):
        raise OSError(f"dlopen({path}, 0x0006): Library not loaded: @rpath/libomp.dylib")

    monkeypatch.setattr(ctypes.cdll, "LoadLibrary", refuse)
    with pytest.raises(XGBoostError) as raised:
        _load_lib()
    assert explain(raised.value).fix == "Run `brew install libomp`, and try again."


@pytest.mark.parametrize(("platform", "port"), [("darwin", "5001"), ("linux", "5000")])
def test_mlflow_avoids_the_port_of_airplay(platform, port, monkeypatch, tmp_path):
    monkeypatch.setattr(sys, "platform", platform)
    assert runpy.run_path(schedule.__file__)["DEFAULT_MLFLOW_URL"].endswith(f":{port}")
    runpy.run_path(str(SECRETS))["write_secrets"](tmp_path / ".env")
    assert dotenv_values(tmp_path / ".env").get("MLFLOW_PORT", "5000") == port

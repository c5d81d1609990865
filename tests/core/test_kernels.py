import os
import subprocess
import sys

import pytest

from yelp_pipeline.core.files import PACKAGE

CALLER = """
from ours import other
from ours.other import SCALE, called
from yelp_pipeline.core.kernels import kernel

@kernel()
def caller(x):
    return called(x) * SCALE + other.TABLE[0]
"""
OTHER = """
import numpy as np
from yelp_pipeline.core.kernels import kernel

SCALE, TABLE, STEP = 10, np.array([5]), 1

@kernel()
def called(x):
    return deeper(x) + 0

@kernel(inline="always")
def deeper(x):
    return x + STEP
"""
# Each line of the input is a new text for the other file. Imports that start afresh stand for new
# processes, which would each spend a second on importing Numba.
ASK = """
import importlib, pathlib, sys
for text in map(eval, sys.stdin):
    pathlib.Path("ours/other.py").write_text(text)
    for name in "ours", "ours.caller", "ours.other":
        sys.modules.pop(name, None)
    caller = importlib.import_module("ours.caller").caller
    print(caller(1), "cached" if caller.stats.cache_hits else "compiled")
"""


@pytest.fixture
def ask(tmp_path):
    (tmp_path / "ours").mkdir()
    (tmp_path / "ours/caller.py").write_text(CALLER)

    def ask(*texts, **variables):
        env = {name: value for name, value in os.environ.items() if "CACHE" not in name}
        options = {"cwd": tmp_path, "env": env | variables, "capture_output": True, "text": True}
        lines = "\n".join(map(repr, texts))
        return subprocess.run([sys.executable, "-Bc", ASK], input=lines, check=True, **options)

    return ask


def test_a_kernel_is_compiled_again_when_what_it_uses_changes_in_another_file(ask):
    changes = [("+ 0", "+ 1"), ("= 10,", "= 20,"), ("[5]", "[6]"), ("), 1", "), 3")]
    assert ask(OTHER).stdout == "25 compiled\n"

    answers = ask(f"{OTHER}UNUSED = 1", *(OTHER.replace(*each) for each in changes)).stdout

    expected = ["25 cached", "35 compiled", "45 compiled", "26 compiled", "45 compiled"]
    assert answers.splitlines() == expected


def test_a_kernel_runs_where_no_cache_can_be_written(ask, tmp_path):
    # A file in a folder's place stops even root, which permissions would not.
    for name in "ours/__pycache__", "home":
        (tmp_path / name).touch()
    result = ask(OTHER, HOME=str(tmp_path / "home"))
    assert result.stdout == "25 compiled\n"
    assert result.stderr.count("NUMBA_CACHE_DIR") == 1


def test_no_kernel_uses_numba_s_own_cache():
    found = [path.name for path in PACKAGE.rglob("*.py") if "njit" in path.read_text()]
    assert found == ["kernels.py"]

"""What `mlflow.pyfunc.load_model` runs. MLflow stores a copy of this file with each version.

The pipeline may not be installed there, so this imports it only from `load_context`.
"""

import atexit
import shutil
import sys
import tempfile
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from zipfile import ZipFile

import pandas as pd
from mlflow.models import set_model
from mlflow.pyfunc import PythonModel, PythonModelContext


class Served(PythonModel):
    def load_context(self, context: PythonModelContext) -> None:
        for package in context.model_config["packages"]:
            use_shipped_code(package, context.artifacts[f"code_{package}"])
        from yelp_pipeline.registry.models import model_class

        kind = model_class(context.model_config["name"])
        self.model = kind.load(Path(context.artifacts["model"]))

    def predict(
        self,
        context: PythonModelContext,
        model_input: pd.DataFrame,
        params: dict[str, Any] | None = None,
    ) -> pd.DataFrame:
        return self.model.predict(model_input)


def use_shipped_code(package: str, archive: str) -> None:
    """Put the version's own copy of a package first on the path.

    A process keeps a package that it has imported. An identical installed one is used too, because
    its kernels are already compiled.
    """
    with ZipFile(archive) as code:
        if package not in sys.modules and not is_installed(package, code):
            folder = tempfile.mkdtemp(prefix=f"{package}-")
            atexit.register(shutil.rmtree, folder, ignore_errors=True)
            code.extractall(folder)
            sys.path.insert(0, folder)


def is_installed(package: str, code: ZipFile) -> bool:
    if not (spec := find_spec(package)) or not spec.origin:
        return False
    root = Path(spec.origin).parents[1 if spec.submodule_search_locations else 0]
    files = {name: root / name for name in code.namelist()}
    return all(at.is_file() and at.read_bytes() == code.read(name) for name, at in files.items())


set_model(Served())

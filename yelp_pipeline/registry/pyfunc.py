"""What `mlflow.pyfunc.load_model` runs. MLflow stores a copy of this file with each version."""

from pathlib import Path
from typing import Any

import pandas as pd
from mlflow.models import set_model
from mlflow.pyfunc import PythonModel, PythonModelContext

from yelp_pipeline.registry.models import model_class


class Served(PythonModel):
    def load_context(self, context: PythonModelContext) -> None:
        kind = model_class(context.model_config["name"])
        self.model = kind.load(Path(context.artifacts["model"]))

    def predict(
        self,
        context: PythonModelContext,
        model_input: pd.DataFrame,
        params: dict[str, Any] | None = None,
    ) -> pd.DataFrame:
        return self.model.predict(model_input)


set_model(Served())

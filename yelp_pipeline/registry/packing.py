"""A saved model in MLflow's own format."""

import sys
import warnings
from importlib.metadata import version as installed
from pathlib import Path

from yelp_pipeline.core.checksums import damaged_files, read_checksums, write_checksums
from yelp_pipeline.registry.models import model_class

# The libraries that a model needs, and whose versions can change its results.
LIBRARIES = (
    "duckdb", "gensim", "mlflow", "numba", "numpy", "pandas", "pyarrow", "scikit-learn", "scipy",
    "xgboost" if sys.platform == "darwin" else "xgboost-cpu",
)  # fmt: skip
SAVED_MODEL = "artifacts/model"
"""Where a packed version holds what the model's own `save` wrote."""


def library_versions() -> list[str]:
    return [f"{each}=={installed(each)}" for each in LIBRARIES]


def pack(name: str, saved: Path, target: Path) -> None:
    import mlflow.pyfunc
    import pandas as pd
    from mlflow.models import ModelSignature, infer_signature
    from mlflow.types import ColSpec, Schema
    from mlflow.types.schema import AnyType

    kind = model_class(name)
    example = pd.DataFrame([kind.example])
    # MLflow would refuse 5 where the example has 5.0, or a timestamp where it has a string.
    columns = [
        ColSpec(
            "string" if isinstance(value, str) and column != "date" else AnyType(),
            column,
            required=column in kind.required,
        )
        for column, value in kind.example.items()
    ]
    with warnings.catch_warnings():
        # MLflow's hint about missing integers concerns inputs, and this schema is of outputs.
        warnings.filterwarnings("ignore", "Hint: Inferred schema contains integer")
        answers = infer_signature(kind.load(saved).predict(example)).inputs
    mlflow.pyfunc.save_model(
        str(target),
        python_model=str(Path(__file__).with_name("pyfunc.py")),
        artifacts={"model": saved.as_uri()},
        model_config={"name": name},
        signature=ModelSignature(Schema(list(columns)), answers),
        input_example=example,
        pip_requirements=library_versions(),
    )
    write_checksums(target)


def is_intact(packed: Path, quick: bool = False) -> bool:
    """A version that has no list of checksums is intact if it has a model's files at all."""
    if (listed := read_checksums(packed)) is not None:
        return not damaged_files(packed, listed, quick)
    sizes = [path.stat().st_size for path in (packed / SAVED_MODEL).rglob("*") if path.is_file()]
    return (packed / "MLmodel").exists() and bool(sizes) and all(sizes)

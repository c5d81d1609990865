"""A saved model in MLflow's own format, with the code that it needs.

That code is on no index, so as a requirement its name would fetch a stranger's package.
"""

import sys
import warnings
from collections.abc import Iterable
from importlib.metadata import PackageNotFoundError
from importlib.metadata import version as installed
from pathlib import Path
from tempfile import TemporaryDirectory
from zipfile import ZIP_DEFLATED, ZipFile

from yelp_pipeline.core.checksums import damaged_files, read_checksums, write_checksums
from yelp_pipeline.core.errors import PipelineError
from yelp_pipeline.core.packages import package_files, top_level
from yelp_pipeline.registry.models import model_class

# The libraries that a model needs, and whose versions can change its results.
LIBRARIES = (
    "duckdb", "gensim", "mlflow", "numba", "numpy", "pandas", "pyarrow", "scikit-learn", "scipy",
    "xgboost" if sys.platform == "darwin" else "xgboost-cpu",
)  # fmt: skip
# The others that the models' code imports.
UTILITIES = "filelock", "matplotlib", "pydantic", "pydantic-settings", "threadpoolctl", "xxhash"
SAVED_MODEL = "artifacts/model"
"""Where a packed version holds what the model's own `save` wrote."""


def library_versions(names: Iterable[str] = LIBRARIES) -> list[str]:
    try:
        return [f"{each}=={installed(each)}" for each in names]
    except PackageNotFoundError as error:
        fix = "A recommender's `requirements` must name installed distributions, without versions."
        raise PipelineError(f"{error.name} is required, and is not installed.", fix) from error


def pack(name: str, saved: Path, target: Path) -> None:
    import mlflow.pyfunc
    import pandas as pd
    from mlflow.models import ModelSignature, infer_signature
    from mlflow.types import ColSpec, Schema
    from mlflow.types.schema import AnyType

    kind = model_class(name)
    model, example = kind.load(saved), pd.DataFrame([kind.example])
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
        answers = infer_signature(model.predict(example)).inputs
    packages = sorted(set(map(top_level, [__name__, *model.outside_code()])))
    required = {*LIBRARIES, *UTILITIES}.union(*model.outside_code().values())
    with TemporaryDirectory() as folder:
        code = {f"code_{each}": archive(each, Path(folder)).as_uri() for each in packages}
        mlflow.pyfunc.save_model(
            str(target),
            python_model=str(Path(__file__).with_name("pyfunc.py")),
            artifacts={"model": saved.as_uri()} | code,
            model_config={"name": name, "packages": packages},
            signature=ModelSignature(Schema(list(columns)), answers),
            input_example=example,
            pip_requirements=library_versions(sorted(required)),
        )
    write_checksums(target)


def archive(package: str, folder: Path) -> Path:
    """One file, since MLflow's `code_paths` would cost a server a request for each of hundreds."""
    path = folder / f"{package}.zip"
    with ZipFile(path, "w", ZIP_DEFLATED, strict_timestamps=False) as code:
        for name, file in package_files(package).items():
            code.write(file, name)
    return path


def is_intact(packed: Path, quick: bool = False) -> bool:
    """A version that has no list of checksums is intact if it has a model's files at all."""
    if (listed := read_checksums(packed)) is not None:
        return not damaged_files(packed, listed, quick)
    sizes = [path.stat().st_size for path in (packed / SAVED_MODEL).rglob("*") if path.is_file()]
    return (packed / "MLmodel").exists() and bool(sizes) and all(sizes)

"""Where everything lives in the home folder, and which of it is the pipeline's to remove."""

import re
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from yelp_pipeline.core.errors import PipelineError
from yelp_pipeline.core.files import digest, remove

RELEASE_ID = r"\d{4}-\d\d-\d\d-[0-9a-f]{10}(-[0-9a-f]{6})?"
# The names that the pipeline gives to what it makes in each folder that retention cleans.
OWN_NAMES = {
    "outputs": rf"[a-z_0-9]+-[0-9a-f]{{16}}|variant-{RELEASE_ID}",
    "runs": rf"{RELEASE_ID}|study-[0-9a-f]{{16}}",
    "scratch": r"ingest|[0-9a-f]{32}",
    "validation": r"batch-\d+",
    "releases": RELEASE_ID,
}
# Every command that writes to a home leaves one of these, so they identify one without a marker.
SIGNS_OF_USE = ("state/warehouse.lock", "state/mlflow.lock", "published/current/lookup/snapshot")


class Home:
    def __init__(self, root: Path) -> None:
        self.root = root = root.expanduser().absolute()
        self.marker = root / ".yelp-pipeline"
        self.journal = root / "journal.json"
        self.forgotten = root / "forgotten.json"
        self.inbox = root / "inbox"
        self.warehouse = root / "warehouse.duckdb"
        self.validation = root / "validation"
        self.mlflow = root / "mlflow"
        self.airflow = root / "airflow"
        self.outputs = root / "outputs"
        self.runs = root / "runs"
        self.studies = root / "studies"
        self.state = root / "state"
        self.removals = self.state / "removals.parquet"
        self.serve_token = self.state / "serve-token"
        self.scratch = root / "scratch"
        self.published = root / "published"
        self.releases = self.published / "releases"
        self.current = self.published / "current"

    def claim(self) -> None:
        """Mark the folder as a home, unless someone else's files are under the home's names.

        Call it before the first write. The inbox and a warehouse may be there already.
        """
        if self.marker.exists():
            return
        folders = [self.validation, self.mlflow, self.airflow, self.outputs, self.runs]
        folders += [self.studies, self.state, self.scratch, self.published]
        taken = [path.name for path in [self.journal, *folders] if holds_something(path)]
        # Another process may have claimed it meanwhile, and begun to write.
        if taken and not any((self.root / sign).exists() for sign in (*SIGNS_OF_USE, self.marker)):
            raise PipelineError(
                f"{self.root} is not a home of this pipeline, and already holds: "
                f"{', '.join(taken)}. The pipeline needs those names for itself.",
                "Nothing was changed. Name a new or empty folder with --home.",
            )
        self.root.mkdir(parents=True, exist_ok=True)
        with suppress(FileExistsError), self.marker.open("x") as file:
            file.write(f"{uuid.uuid4().hex}\n")

    def lock_file(self, name: str) -> Path:
        """The file of a lock between processes. Every writer takes one, so this claims the home."""
        self.claim()
        path = self.state / f"{name}.lock"
        path.parent.mkdir(parents=True, exist_ok=True)
        return path

    def identity(self) -> str:
        """It differs for a copy, even one at the same path on another machine."""
        self.claim()
        return digest(self.marker.read_text(), self.root.resolve(), self.marker.stat().st_ino)

    @contextmanager
    def temporary_folder(self) -> Iterator[Path]:
        """An empty folder on the home's disk. Retention removes one that a killed process left."""
        (folder := self.scratch / uuid.uuid4().hex).mkdir(parents=True)
        try:
            yield folder
        finally:
            remove(folder)

    def own_entries(self, kind: str) -> list[Path]:
        """What the pipeline made in one of its folders, with its locks and unfinished attempts."""
        own = re.compile(rf"\.?({OWN_NAMES[kind]})(\.lock|\.[0-9a-f]{{8}}\.partial)?")
        return [path for path in getattr(self, kind).glob("*") if own.fullmatch(path.name)]


def holds_something(path: Path) -> bool:
    return any(path.iterdir()) if path.is_dir() else path.exists()

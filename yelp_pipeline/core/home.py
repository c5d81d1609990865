"""Where everything lives in the home folder."""

from pathlib import Path


class Home:
    def __init__(self, root: Path) -> None:
        self.root = root = root.expanduser().absolute()
        self.inbox = root / "inbox"
        self.warehouse = root / "warehouse.duckdb"
        self.validation = root / "validation"
        self.mlflow = root / "mlflow"
        self.airflow = root / "airflow"
        self.outputs = root / "outputs"
        self.runs = root / "runs"
        self.studies = root / "studies"
        self.state = root / "state"
        self.scratch = root / "scratch"
        self.published = root / "published"
        self.releases = self.published / "releases"
        self.current = self.published / "current"

"""Registered versions and their `champion` alias."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from yelp_pipeline.registry.local_store import local_files
from yelp_pipeline.registry.models import MODELS, model_class
from yelp_pipeline.registry.packing import is_intact, pack
from yelp_pipeline.registry.records import Provenance
from yelp_pipeline.registry.tracking import Tracking

if TYPE_CHECKING:
    from mlflow.entities.model_registry import ModelVersion

CHAMPION = "champion"


@dataclass(frozen=True)
class Version:
    name: str
    number: str
    run_id: str
    provenance: Provenance | None
    """None for a version that the pipeline did not register."""

    def __str__(self) -> str:
        return f"{self.name} version {self.number}"


class Registry:
    def __init__(self, tracking: Tracking) -> None:
        self.tracking, self.client = tracking, tracking.client

    def aliases(self) -> dict[str, str]:
        """The number of each model's champion, for those that have one."""
        found = (model for name in MODELS for model in self._registered(name))
        return {
            each.name: str(each.aliases[CHAMPION]) for each in found if CHAMPION in each.aliases
        }

    def point_champion(self, name: str, number: str) -> None:
        self.client.set_registered_model_alias(name, CHAMPION, number)

    def version(self, name: str, number: str) -> Version:
        return as_version(self.client.get_model_version(name, number))

    def versions(self, name: str) -> list[Version]:
        """Oldest first."""
        found = map(as_version, self.client.search_model_versions(f"name = '{name}'"))
        return sorted(found, key=lambda version: int(version.number))

    def find(self, name: str, training_key: str) -> Version | None:
        for version in self.versions(name):
            if version.provenance and version.provenance.training_key == training_key:
                return version
        return None

    def register(self, name: str, folder: Path, run_id: str, provenance: Provenance) -> Version:
        """Register the model saved in `folder`. A retry finds the version that it made before."""
        if version := self.find(name, provenance.training_key):
            if not self.has_files(version):
                self.upload(name, folder, version.run_id)
            return version
        if not self._registered(name):
            self.client.create_registered_model(name, description=model_class(name).summary)
        self.upload(name, folder, run_id)
        source = f"{self.client.get_run(run_id).info.artifact_uri}/model"
        tags = {
            key: value if isinstance(value, str) else json.dumps(value)
            for key, value in provenance.model_dump(mode="json").items()
        }
        return as_version(self.client.create_model_version(name, source, run_id, tags))

    def annotate(self, version: Version, card: str, **tags: str) -> None:
        self.client.update_model_version(version.name, version.number, card)
        for key, value in tags.items():
            self.client.set_model_version_tag(version.name, version.number, key, value)

    def upload(self, name: str, folder: Path, run_id: str) -> None:
        with self.tracking.home.temporary_folder() as packed:
            pack(name, folder, packed)
            self.artifacts(run_id).log_artifacts(str(packed), "model")

    @contextmanager
    def download(self, version: Version) -> Iterator[Path]:
        """A folder with the version in MLflow's format, which lasts as long as the block."""
        with self.tracking.home.temporary_folder() as folder:
            yield Path(self.artifacts(version.run_id).download_artifacts("model", str(folder)))

    def has_files(self, version: Version) -> bool:
        """Whether the version's files are all there and unchanged."""
        if self.tracking.is_local:
            return is_intact(local_files(self.tracking.home, version.run_id))
        if not self.artifacts(version.run_id).list_artifacts("model"):
            return False
        with self.download(version) as packed:
            return is_intact(packed)

    def delete(self, version: Version) -> None:
        """Remove the version and its files, unless it has an alias. Its run and plots stay."""
        if self.client.get_model_version(version.name, version.number).aliases:
            return
        self.client.delete_model_version(version.name, version.number)
        self.artifacts(version.run_id).delete_artifacts("model")

    def artifacts(self, run_id: str) -> Any:
        """The client's own methods cache this by the run's id, which a copied home shares."""
        from mlflow.store.artifact.artifact_repository_registry import get_artifact_repository

        root = self.client.get_run(run_id).info.artifact_uri
        return get_artifact_repository(root, self.client.tracking_uri)

    def _registered(self, name: str) -> list[Any]:
        return list(self.client.search_registered_models(f"name = '{name}'"))


def as_version(found: "ModelVersion") -> Version:
    provenance = None
    if found.tags.keys() >= Provenance.model_fields.keys():
        trained_with = {"trained_with": json.loads(found.tags["trained_with"])}
        provenance = Provenance.model_validate(found.tags | trained_with)
    return Version(found.name, str(found.version), found.run_id or "", provenance)

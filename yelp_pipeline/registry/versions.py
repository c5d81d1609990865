"""Registered versions and their `champion` alias."""

import json
from dataclasses import asdict, dataclass, fields
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

from yelp_pipeline.registry.models import MODELS, model_class
from yelp_pipeline.registry.packing import pack
from yelp_pipeline.registry.tracking import Tracking

if TYPE_CHECKING:
    from mlflow.entities.model_registry import ModelVersion

CHAMPION = "champion"


@dataclass(frozen=True)
class Provenance:
    """What a version was made from. Each field is one of its tags."""

    training_key: str
    features_version: int
    as_of: str
    trained_until: str
    settings_digest: str
    data_digest: str
    last_batch: int
    batches_digest: str
    trained_with: dict[str, str]
    margin: float
    """How far it beat the baseline when it was trained, or 0 if that was not clear."""


@dataclass(frozen=True)
class Version:
    name: str
    number: str
    run_id: str
    provenance: Provenance | None
    """None for a version that the pipeline did not register."""


class Registry:
    def __init__(self, tracking: Tracking) -> None:
        self.client = tracking.client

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

    def register(
        self, name: str, folder: Path, run_id: str, provenance: Provenance, scratch: Path
    ) -> Version:
        """Register the model saved in `folder`. A retry finds the version that it made before."""
        for version in self.versions(name):
            if version.provenance and version.provenance.training_key == provenance.training_key:
                return version
        if not self._registered(name):
            self.client.create_registered_model(name, description=model_class(name).summary)
        with TemporaryDirectory(dir=scratch) as packed:
            pack(name, folder, Path(packed))
            self.client.log_artifacts(run_id, packed, "model")
        source = f"{self.client.get_run(run_id).info.artifact_uri}/model"
        tags = {
            key: value if isinstance(value, str) else json.dumps(value)
            for key, value in asdict(provenance).items()
        }
        return as_version(self.client.create_model_version(name, source, run_id, tags))

    def annotate(self, version: Version, card: str, **tags: str) -> None:
        self.client.update_model_version(version.name, version.number, card)
        for key, value in tags.items():
            self.client.set_model_version_tag(version.name, version.number, key, value)

    def download(self, version: Version, folder: Path) -> Path:
        """Fetch what the model's own `save` wrote."""
        return Path(
            self.client.download_artifacts(version.run_id, "model/artifacts/model", str(folder))
        )

    def delete(self, version: Version) -> None:
        """Remove the version and its files, unless it has an alias. Its run and plots stay."""
        from mlflow.store.artifact.artifact_repository_registry import get_artifact_repository

        if self.client.get_model_version(version.name, version.number).aliases:
            return
        self.client.delete_model_version(version.name, version.number)
        root = self.client.get_run(version.run_id).info.artifact_uri
        get_artifact_repository(root, self.client.tracking_uri).delete_artifacts("model")

    def _registered(self, name: str) -> list[Any]:
        return list(self.client.search_registered_models(f"name = '{name}'"))


def as_version(found: "ModelVersion") -> Version:
    provenance = None
    if all(each.name in found.tags for each in fields(Provenance)):
        values: dict[str, Any] = {
            each.name: found.tags[each.name]
            if each.type is str
            else json.loads(found.tags[each.name])
            for each in fields(Provenance)
        }
        provenance = Provenance(**values)
    return Version(found.name, str(found.version), found.run_id or "", provenance)

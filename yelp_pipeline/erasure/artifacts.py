"""Erasing users from MLflow's artifacts: model versions, and the reports that quote reviews."""

import logging
from pathlib import Path

from yelp_pipeline.core.files import link_tree, remove
from yelp_pipeline.core.home import Home
from yelp_pipeline.erasure import sealed
from yelp_pipeline.erasure.models import TOP_WORDS, erase_model
from yelp_pipeline.erasure.subjects import Subjects
from yelp_pipeline.registry.local_store import artifact_root
from yelp_pipeline.registry.packing import SAVED_MODEL, is_intact
from yelp_pipeline.registry.tracking import EXPERIMENT, Tracking, tracking, tracking_uri
from yelp_pipeline.registry.versions import Registry
from yelp_pipeline.release.reader import REPORT

log = logging.getLogger(__name__)

# The reports of releases and of studies, and a study's tables. A quote does not name its author.
QUOTING = REPORT, "tables"


def erase_artifacts(home: Home, subjects: Subjects, drop_reports: bool) -> None:
    """In the home's own folder, even if its database is lost, and on the server if one is set."""
    for folder in artifact_root(home).glob("*/artifacts"):
        erase_run(folder, home, subjects, drop_reports)
    if tracking_uri(home).startswith("http"):
        with tracking(home) as store:
            for run_id in own_runs(store):
                erase_remote_run(store, run_id, subjects, drop_reports)


def erase_run(folder: Path, home: Home, subjects: Subjects, drop_reports: bool) -> None:
    for name in QUOTING if drop_reports else ():
        remove(folder / name)
    packed = folder / "model"
    if not (packed / SAVED_MODEL).exists():
        return
    sealed.replay(packed)
    if not is_intact(packed):
        log.warning("Removing a damaged model. If a release serves it, `run` restores it.")
        remove(packed)
        return
    with home.temporary_folder() as scratch:
        link_tree(packed, copy := scratch / "model")
        erase_model(copy / SAVED_MODEL, subjects)
        if f"{SAVED_MODEL}/{TOP_WORDS}" in sealed.changed_files(packed, copy):
            remove(folder / "plots/top_words.png")
        sealed.commit(packed, copy)


def own_runs(store: Tracking) -> list[str]:
    """The runs of the pipeline's experiments, with those that a person has deleted."""
    from mlflow.entities import ViewType

    found = map(store.client.get_experiment_by_name, (EXPERIMENT, f"{EXPERIMENT}-studies"))
    ids = [each.experiment_id for each in found if each]
    pages = [store.client.search_runs(ids, "", ViewType.ALL)]
    while token := pages[-1].token:
        pages.append(store.client.search_runs(ids, "", ViewType.ALL, page_token=token))
    return [run.info.run_id for page in pages for run in page]


def erase_remote_run(store: Tracking, run_id: str, subjects: Subjects, drop_reports: bool) -> None:
    """A version whose upload is cut short is damaged, so the next erasure removes it."""
    server = Registry(store).artifacts(run_id)
    with store.home.temporary_folder() as scratch:
        (before := scratch / "before").mkdir()
        server.download_artifacts("", str(before))
        link_tree(before, after := scratch / "after")
        erase_run(after, store.home, subjects, drop_reports)
        for name in set(sealed.files_in(before)) - set(sealed.files_in(after)):
            server.delete_artifacts(name)
        for name in sealed.changed_files(before, after):
            server.log_artifact(str(after / name), str(Path(name).parent))

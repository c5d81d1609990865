"""Running each paper's experiments, and recording them in MLflow and in a report."""

import logging
import time
from importlib.util import find_spec
from pathlib import Path

from yelp_pipeline.core import progress
from yelp_pipeline.core.errors import PipelineError, Unavailable
from yelp_pipeline.core.files import write_json
from yelp_pipeline.ingest import warehouse
from yelp_pipeline.refresh.runner import inputs_for
from yelp_pipeline.registry.tracking import Tracking, tracking
from yelp_pipeline.settings import Settings
from yelp_pipeline.settings.lists import Lists
from yelp_pipeline.studies.data import Experiment, StudyData
from yelp_pipeline.studies.findings import Conclusion, ReportSection
from yelp_pipeline.studies.options import StudyOptions
from yelp_pipeline.studies.report import EXPERIMENT, log_section, render

log = logging.getLogger(__name__)

LIBRARIES = "catboost", "lightgbm", "textblob", "vaderSentiment", "wordcloud"


def run_studies(settings: Settings, options: StudyOptions) -> Path:
    """Write `report.html`, whose path is returned, and `verdicts.json`. Nothing is published."""
    if missing := [name for name in LIBRARIES if not find_spec(name)]:
        raise PipelineError(
            f"The study needs libraries that are not installed: {', '.join(missing)}.",
            "In the checkout, run: pip install '.[studies]'",
        )
    from yelp_pipeline.studies.papers import PAPERS  # This imports the optional libraries.

    whole = inputs_for(settings, options.as_of, "snapshot").snapshot
    if options.split and options.split >= whole.as_of:
        fix = f"Choose a --split before {whole.as_of}."
        raise PipelineError(f"No review follows the split on {options.split}.", fix)
    data = warehouse.state(settings.paths)
    assert data, "the snapshot came from it"
    papers = [paper for name, paper in PAPERS.items() if options.paper in (name, "both")]
    presets = {paper.title: paper.preset(whole, settings.scope, options) for paper in papers}

    with tracking(settings.paths, EXPERIMENT) as store:
        run_id, finished = store.start_run("study", synthetic=data.synthetic), False
        try:
            provenance = {"as_of": whole.as_of, "digest": data.digest}
            store.log(run_id, {"options": options.model_dump()} | provenance)
            sections = []
            for paper in papers:
                chosen = {"scope": presets[paper.title].scope, "lists": Lists()}
                study = StudyData(settings.model_copy(update=chosen), options, whole)
                for title in progress.track(list(paper.experiments), paper.title):
                    sections.append(ReportSection(paper.title, title))
                    _run_experiment(paper.experiments[title], study, sections[-1], store, run_id)
            provenance |= {"synthetic": data.synthetic, "run_id": run_id}
            report = settings.paths.studies / run_id / "report.html"
            verdicts = [{"paper": s.paper} | vars(each) for s in sections for each in s.verdicts]
            write_json(report.with_name("verdicts.json"), provenance | {"verdicts": verdicts})
            report.write_text(render(sections, presets=presets, **provenance), encoding="utf-8")
            store.client.log_artifact(run_id, str(report))
            finished = True
        finally:
            store.end_run(run_id, finished)
    return report


def _run_experiment(
    experiment: Experiment, study: StudyData, section: ReportSection, store: Tracking, parent: str
) -> None:
    """Fill the section. Too little data is recorded, so that the other experiments still run."""
    log.info("%s: %s", section.paper, section.title.lower())
    scope = study.settings.scope.model_dump(mode="json")
    with store.child_run(section.title, parent) as run_id:
        store.log(run_id, {"paper": section.paper, "scope": scope, "split": study.split})
        began = time.perf_counter()
        try:
            for finding in experiment(study):
                section.findings.append(finding)
        except Unavailable:
            raise
        except PipelineError as error:
            section.findings.append(Conclusion(section.title, "Not measured", str(error)))
            log.warning("Not measured: %s", error)
        section.seconds = time.perf_counter() - began
        log_section(store, run_id, section)

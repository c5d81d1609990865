"""Running each paper's experiments, and recording them in MLflow and in a report."""

import logging
import time
from dataclasses import asdict
from pathlib import Path

from yelp_pipeline.core import progress
from yelp_pipeline.core.errors import PipelineError, Unavailable
from yelp_pipeline.core.files import write_json
from yelp_pipeline.ingest import warehouse
from yelp_pipeline.refresh.runner import inputs_for
from yelp_pipeline.registry.tracking import Tracking, tracking
from yelp_pipeline.settings import Settings
from yelp_pipeline.settings.lists import Lists
from yelp_pipeline.studies.data import StudyData
from yelp_pipeline.studies.findings import Conclusion, ReportSection
from yelp_pipeline.studies.options import StudyOptions
from yelp_pipeline.studies.papers import PAPERS, Experiment, Paper
from yelp_pipeline.studies.report import EXPERIMENT, log_section, render

log = logging.getLogger(__name__)


def run_papers(settings: Settings, options: StudyOptions) -> Path:
    """Write `report.html` and `verdicts.json` into a folder named after the MLflow run."""
    whole = inputs_for(settings, options.as_of, through="snapshot").snapshot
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
                sections += _run_paper(paper, study, store, run_id)
            provenance |= {"synthetic": data.synthetic, "run_id": run_id}
            report = settings.paths.studies / run_id / "report.html"
            write_json(
                report.with_name("verdicts.json"), provenance | {"verdicts": _verdicts(sections)}
            )
            report.write_text(render(sections, presets=presets, **provenance), encoding="utf-8")
            store.client.log_artifact(run_id, str(report))
            finished = True
        finally:
            store.end_run(run_id, finished)
    return report


def _run_paper(paper: Paper, study: StudyData, store: Tracking, parent: str) -> list[ReportSection]:
    sections = []
    scope = study.settings.scope.model_dump(mode="json")
    for title in progress.track(list(paper.experiments), paper.title):
        log.info("%s: %s", paper.title, title.lower())
        with store.child_run(title, parent) as run_id:
            store.log(run_id, {"paper": paper.title, "scope": scope, "split": study.split})
            section = ReportSection(paper.title, title)
            _run_experiment(paper.experiments[title], study, section)
            log_section(store, run_id, section)
        sections.append(section)
    return sections


def _run_experiment(experiment: Experiment, study: StudyData, section: ReportSection) -> None:
    """If the data is too little for one experiment, record that and go on to the others."""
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


def _verdicts(sections: list[ReportSection]) -> list[dict[str, str]]:
    return [
        {"paper": each.paper} | asdict(verdict) for each in sections for verdict in each.verdicts
    ]

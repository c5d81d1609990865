"""Running a refresh: `start`, then `run_step` for each step of the graph, then `finish`.

`refresh` does so in one process, and the DAG with a task for each call.
"""

import logging
import threading
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from datetime import date
from typing import TYPE_CHECKING

from yelp_pipeline.core import progress
from yelp_pipeline.core.errors import AuditFailed, NotLive, PipelineError, explain
from yelp_pipeline.core.files import digest, write_json
from yelp_pipeline.core.locks import locked
from yelp_pipeline.core.outputs import build_once
from yelp_pipeline.core.parallel import parallel_map
from yelp_pipeline.core.resources import import_libraries, limits
from yelp_pipeline.ingest import warehouse
from yelp_pipeline.monitoring.alerts import alert_on_failure, record_failure, record_success
from yelp_pipeline.refresh import retention
from yelp_pipeline.refresh.fates import record_not_served
from yelp_pipeline.refresh.fingerprint import InputFingerprint
from yelp_pipeline.refresh.forgetting import erase_before_refresh
from yelp_pipeline.refresh.graph import STEPS, ancestors, levels, output_folders, output_of
from yelp_pipeline.refresh.obstacles import SUPERSEDED, is_release_of, should_be_live
from yelp_pipeline.refresh.operations import apply_closures
from yelp_pipeline.refresh.plan import Plan, Request
from yelp_pipeline.refresh.planning import plan_refresh
from yelp_pipeline.refresh.publishing import (
    Outcome,
    committed_release,
    publish,
)
from yelp_pipeline.refresh.steps import StepContext, read_gate_record
from yelp_pipeline.registry.decisions import PIPELINE, Decision
from yelp_pipeline.registry.tracking import tracking
from yelp_pipeline.registry.versions import Registry
from yelp_pipeline.release.journal import Journal
from yelp_pipeline.release.reader import Release
from yelp_pipeline.settings import Settings

if TYPE_CHECKING:
    from yelp_pipeline.learning.inputs import StepInputs

log = logging.getLogger(__name__)

# MLflow and Matplotlib, which the gates use, are not safe to share between threads.
_gate_lock = threading.Lock()


def refresh(settings: Settings, request: Request) -> Outcome:
    with locked(settings.paths.lock_file("refresh")):
        erase_before_refresh(settings)
        with alert_on_failure(settings, "plan"):
            plan = start(settings, request)
        if plan is None:
            live = Release.live(settings.paths)
            return Outcome.of(live, True, "Nothing has changed since it was built.")
        failed = []

        @contextmanager
        def stage(name: str) -> Iterator[None]:
            try:
                with alert_on_failure(settings, name):
                    yield
            except BaseException:
                failed.append(name)
                raise

        try:
            run_steps(plan, STEPS, stage)
            with stage("publish"):
                return finish(plan)
        except BaseException as error:
            mark_failed(plan, next(iter(failed), "a step"), error)
            raise


def start(settings: Settings, request: Request) -> Plan | None:
    """Plan, and write the snapshot. None means that the live release is up to date.

    The same inputs give the same plan, so an interrupted run continues where it stopped.
    """
    home = settings.paths
    if home.current.exists():
        apply_closures(settings)
    with (
        warehouse.reading(home) as connection,
        retention.planning_lock(home),
        tracking(home) as store,
    ):
        inputs = InputFingerprint.of(settings, connection, request.as_of)
        plan = plan_refresh(inputs, request, Registry(store))
        if plan is None:
            record_success(settings, Release.live(home))
            return None
        if (earlier := Plan.find(settings, plan.id)) and store.has_run(earlier.tracking_run):
            plan.tracking_run = earlier.tracking_run
            store.reopen_run(plan.tracking_run)
        else:
            plan.tracking_run = store.start_run(f"refresh {plan.id}", synthetic=plan.synthetic)
            store.log(plan.tracking_run, plan.recorded_params())
        plan.tracking_experiment = store.experiment_id
        plan.save()
        retention.prune_outputs(settings)
    if plan.retrain_reason:
        log.info("Retraining. %s", plan.retrain_reason)
    return plan


def run_steps(
    plan: Plan, names: Collection[str], guard: Callable[[str], AbstractContextManager] = nullcontext
) -> None:
    """Run these steps in this process, each inside `guard(name)`."""

    def run(name: str) -> None:
        with guard(name), _gate_lock if name.startswith("gate_") else nullcontext():
            for shard in range(plan.shards if STEPS[name].sharded else 1):
                run_step(plan, name, shard)

    if committed_release(plan):
        return
    # On large data one step fills the cores, and two at once would only need more memory.
    overlap = plan.shards == 1 and limits.threads > 1 and bool(plan.retrain_reason)
    if overlap:
        # Two threads that import one of these at once can find it half initialised.
        import_libraries()
    for level in progress.track(levels(names), "Refreshing"):
        list((parallel_map if overlap and len(level) > 1 else map)(run, level))


def run_step(plan: Plan, name: str, shard: int = 0) -> str:
    """Build the step's output unless it is there. Returns the MLflow run that records it."""
    from yelp_pipeline.learning.inputs import StepInputs

    if committed_release(plan):
        return plan.tracking_run
    step, folder = STEPS[name], output_of(plan, name, shard)
    inputs = StepInputs(plan.settings, output_folders(plan, step.needs))
    began = time.perf_counter()
    if build_once(
        folder, lambda empty: step.function(StepContext(plan, inputs, folder.name, empty, shard))
    ):
        seconds = round(time.perf_counter() - began, 2)
        write_json(plan.folder / "seconds" / f"{name}-{shard}.json", seconds)
        log.info("%s: %.1f s", step.summary, seconds)
    is_gate = name.startswith("gate_") and plan.tracking_run
    return read_gate_record(folder).run_id if is_gate else plan.tracking_run


def finish(plan: Plan) -> Outcome:
    """Publish, and then remove what is no longer needed."""
    outcome = publish(plan)
    if outcome.live:
        record_success(plan.settings, Release(outcome.path))
    elif should_be_live(plan) and outcome.reason != SUPERSEDED:
        record_failure(plan.settings, "publish", NotLive(str(outcome)))
    plan.end()
    retention.prune(plan.settings)
    return outcome


def mark_failed(plan: Plan, stage: str, error: BaseException) -> None:
    """Say in MLflow what stopped the refresh, if MLflow is not what failed."""
    cause = explain(error).cause if isinstance(error, Exception) else "It was interrupted."
    by = "the audit" if isinstance(error, AuditFailed) else PIPELINE
    decision = Decision("stopped", by, f"Refresh {plan.id} failed in {stage}. {cause}")
    with suppress(PipelineError, OSError), tracking(plan.home) as store:
        plan.end()
        if not is_release_of(plan, Journal.read(plan.home).live(plan.home)):
            record_not_served(plan, Registry(store), decision, "FAILED")


def inputs_for(settings: Settings, as_of: date | None, through: str) -> "StepInputs":
    """The outputs of a step and of all that it needs, with new models that are not registered."""
    from yelp_pipeline.learning.inputs import StepInputs

    with warehouse.reading(settings.paths) as connection, retention.planning_lock(settings.paths):
        inputs = InputFingerprint.of(settings, connection, as_of)
        plan = inputs.plan(
            inputs.build_snapshot(),
            id=f"study-{digest(inputs.digests, inputs.as_of)}",
            request=Request(as_of),
            retrain_reason="It is a study.",
            retrained_as_of=inputs.as_of,
        )
        plan.save()
    wanted = {*ancestors(through), through}
    run_steps(plan, wanted)
    return StepInputs(settings, output_folders(plan, wanted))

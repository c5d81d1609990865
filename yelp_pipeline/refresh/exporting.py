"""Bringing every export up to the live release. Call `export` after anything that changes it."""

import logging
from importlib import import_module
from typing import Any

from yelp_pipeline.core.clock import now
from yelp_pipeline.core.errors import PipelineError, Unavailable
from yelp_pipeline.core.files import read_record
from yelp_pipeline.core.locks import locked
from yelp_pipeline.monitoring.alerts import resolve
from yelp_pipeline.monitoring.status import alert_on_exports
from yelp_pipeline.release.export.copies import ExportRequest, copy_name
from yelp_pipeline.release.export.targets import (
    LOCK,
    Target,
    export_status,
    records_folder,
    targets,
)
from yelp_pipeline.release.reader import Release
from yelp_pipeline.settings import Settings

log = logging.getLogger(__name__)

CATCH_UP = "The home still serves its live release. `yelp-pipeline export` or the next run retries."


def export(
    settings: Settings, *, drop_older: bool = False, take_over: bool = False, alerts: bool = True
) -> list[dict[str, Any]]:
    """Return each target's state, or raise after all have been tried if any of them failed.

    A copy whose files the home has since changed or removed is always deleted, and `drop_older`
    deletes every copy but the live one. With no target or no live release, nothing happens.
    """
    home, failures = settings.paths, []
    warn_of_unset_targets(settings)
    if not (settings.export.is_on and Release.find_live(home)):
        return []
    with locked(home.lock_file(LOCK)):
        request = ExportRequest.of(home, drop_older, take_over)
        for target in targets(settings):
            if failure := export_to(target, request, settings):
                failures.append(failure)
                target.update_record(home, error=str(failure))
            else:
                resolve(settings, "export_failed", subject=target.location)
    if not failures:
        return export_status(settings, request.live)
    if alerts:
        alert_on_exports(settings)
    can_retry = any(isinstance(each, Unavailable) for each in failures)
    fixes = dict.fromkeys(each.fix for each in failures)
    raise (Unavailable if can_retry else PipelineError)(
        " ".join(each.cause for each in failures), " ".join(fixes)
    )


def export_to(target: Target, request: ExportRequest, settings: Settings) -> PipelineError | None:
    """A failure is returned as a new error, so that no traceback has the library's own message."""
    home, live = settings.paths, request.live
    is_new = target.record(home).get("copy") != copy_name(live)
    target.update_record(home, unfinished=True)
    try:
        import_module(f"yelp_pipeline.release.export.{target.kind}").export(
            request, settings.export
        )
    except PipelineError as error:
        kind, cause, fix = type(error), error.cause, error.fix
    except Exception as error:
        # PostgreSQL's further lines may quote a user's row.
        first_line = str(error).partition("\n")[0] or type(error).__name__
        kind, cause, fix = Unavailable, f"{target.redact(first_line).rstrip('.')}.", CATCH_UP
    else:
        done = {"copy": copy_name(live), "release_id": live.id, "exported_at": now()}
        target.update_record(home, unfinished=False, error=None, **done)
        if is_new:
            log.info("Exported release %s to %s", live.id, target.location)
        return None
    return kind(f"The export to {target.location} failed. {cause}", fix)


def warn_of_unset_targets(settings: Settings) -> None:
    """A command that was given other settings than the DAGs must not pass over them in silence."""
    kinds = [target.kind for target in targets(settings)]
    for path in sorted(records_folder(settings.paths).glob("*.json")):
        if path.stem not in kinds and (record := read_record(path)).get("copy"):
            log.warning(
                "The export at %s is left as it is, because `export.%s_url` is not set. "
                "If you have given it up, delete it and %s.",
                record.get("location"), path.stem, path,
            )  # fmt: skip

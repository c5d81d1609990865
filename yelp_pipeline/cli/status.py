"""The command that monitoring calls."""

from typing import Annotated, Any

import typer

from yelp_pipeline.cli.common import Invocation, command, print_table, printable


@command
def status(
    cli: Invocation,
    full: Annotated[
        bool, typer.Option("--full", help="Also verify every checksum and ask MLflow, and alert.")
    ] = False,
    prometheus: Annotated[
        bool,
        typer.Option("--prometheus", help="Print gauges for Prometheus, and exit with 0."),
    ] = False,
) -> None:
    """Say what is live and what failed last. Exits with 1 if anything needs attention."""
    from yelp_pipeline.monitoring.status import check_everything, status

    if full:
        with cli.working():
            check_everything(cli.settings)
    found = status(cli.settings)
    if prometheus:
        from yelp_pipeline.monitoring.prometheus import exposition

        print(exposition(found), end="")
        return
    cli.print(found, lambda: print_status(found))
    raise typer.Exit(0 if found["healthy"] else 1)


def print_status(found: dict[str, Any]) -> None:
    lines = ["Healthy."] if found["healthy"] else list(found["problems"])
    if live := found["live"]:
        label = "synthetic data" if live["synthetic"] else "data"
        batches = ", ".join(map(str, live["batches"][-5:]))
        lines += [
            f"Live: {live['release_id']}, built {live['age_hours']:.1f} hours ago",
            f"From: {label} {live['inputs']['data']} as of {live['as_of']}, batches: {batches}",
            f"Rows: {live['tables']['recommendations']['rows']:,} in {live['path']}",
            f"Kept: {', '.join(found['releases'])}",
        ]
    lines.append("Disk: {used_gb:,.1f} GB in use, {free_gb:,.1f} GB free".format(**found["disk"]))
    if unreadable := found["unreadable_releases"]:
        lines.append(f"These releases have a damaged manifest: {', '.join(unreadable)}")
    if found["held_since"]:
        lines.append(f"Held by a rollback since {when(found['held_since'])}; `resume` ends that.")
    if found["blocked"]:
        lines.append(f"Blocked: {', '.join(found['blocked'])}")
    for export in found["exports"]:
        lines.append(f"Exported to {export['location']}: {export['release_id'] or 'nothing yet'}")
    if unsent := found["unsent_alerts"]:
        lines.append(f"Alerts that the webhook has not taken: {unsent}")
    if found["erasure"]["forgotten"]:
        from yelp_pipeline.monitoring.erasure import describe_erasure

        lines.append(describe_erasure(found["erasure"]))
    if success := found["last_success"]:
        lines.append(f"Last successful refresh: {when(success['at'])}")
    if failure := found["last_failure"]:
        lines.append(f"Last failure: {when(failure['at'])}, in {failure['stage']}")
        lines.append(f"  {failure['cause']} {failure['fix']}")
    print(printable("\n".join(lines)))
    if live:
        print()
        rows = (
            (name, each["version"], each["trained_until"], f"{each['verdict']}: {each['reason']}")
            for name, each in live["models"].items()
        )
        print_table(["Model", "Version", "Trained until", "Last verdict"], rows)


def when(moment: str) -> str:
    return f"{moment[:16].replace('T', ' ')} UTC"
